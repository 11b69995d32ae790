#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "launcher/agent/stand_in_messages.hpp"
#include "launcher/loop/packet_channel.hpp"

namespace ductile::launcher {

/// The agent's end of its connections to the stand-ins of its host. A stand-in answers at once, so these
/// functions wait for it, as the agent does for a child's exec.
class StandIns : Pinned {
 public:
  /// `tasks` is as in HostPlan. `has_ends` is called from the event loop when there may be some to take.
  StandIns(EventLoop& loop, std::uint64_t tasks, Callback has_ends)
      : loop_(loop), tasks_(tasks), has_ends_(loop, std::move(has_ends)) {}

  /// Whether the process's task is on this host, and its stand-in lives.
  bool try_to_reach(ProcessId process);

  /// `descriptors` are as in a ProcessSpec. The stand-in keeps all but those with the numbers in `not_kept`.
  /// Fails if the process cannot be started.
  RankStarted start(ProcessId process, const StartRank& order, const std::map<int, int>& descriptors,
                    const std::set<int>& not_kept);
  std::vector<RankEnded> take_ends() { return std::exchange(ends_, {}); }

  bool is_adopted(ProcessId process) const;
  void end_adopted(ProcessId process);
  /// Kills all ranks and their children, and waits for their end.
  void clear();

  /// The ranks, and the orphans that they have left.
  std::vector<pid_t> list_job_children() const;
  std::map<ProcessId, TaskState> ask_states();

 private:
  struct Link {
    std::optional<PacketChannel> channel;
    RankStarted latest;
    bool is_rank_running = false;
    std::optional<FromStandIn> answer;
  };

  void serve(Link& link);
  /// There is no answer if the stand-in has gone.
  std::optional<FromStandIn> await_answer(Link& link);
  /// Sends to all first, so that they work at once.
  std::map<ProcessId, FromStandIn> ask_all(const ToStandIn& question);
  void hang_up(Link& link);

  EventLoop& loop_;
  std::uint64_t tasks_;
  Timer has_ends_;
  std::map<ProcessId, Link> links_;
  std::vector<RankEnded> ends_;
};

}  // namespace ductile::launcher
