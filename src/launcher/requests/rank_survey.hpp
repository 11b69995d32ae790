#pragma once

#include <functional>

#include "control/controller.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

/// Asks the ranks what they are doing, and keeps their latest answers.
class RankSurvey : Pinned {
 public:
  RankSurvey(EventLoop& loop, const control::Controller& controller, Agents& agents)
      : controller_(controller), agents_(agents), deadline_(loop, [this] { conclude(); }) {}

  /// Calls back when all hosts have answered, or some are overdue.
  void ask(bool with_stacks, std::function<void()> when_done);
  void hear(HostId host, RankStatuses statuses);
  /// Whether the ranks may be asked for their stacks. Ranks of the first release would take that for an
  /// error.
  void allow_stacks(bool are_allowed) { allows_stacks_ = are_allowed; }

  /// The processes that a status lists: all but those released by a resize, in the order of their arrival.
  ProcessSet listed() const;
  std::vector<RankReport> report_ranks() const;
  ShareReport report_shares() const;
  /// The most common come first.
  std::vector<StackReport> report_stacks() const;

 private:
  struct Request {
    bool with_stacks;
    std::function<void()> when_done;
  };

  void begin(bool with_stacks);
  void conclude();
  const RankStatus* status_of(ProcessId process) const;

  const control::Controller& controller_;
  Agents& agents_;
  Timer deadline_;
  bool allows_stacks_ = true;
  bool has_stacks_ = false;
  std::vector<Request> requests_;
  std::set<HostId> unanswered_;
  std::map<ProcessId, RankStatus> arriving_;
  std::map<ProcessId, RankStatus> statuses_;
};

}  // namespace ductile::launcher
