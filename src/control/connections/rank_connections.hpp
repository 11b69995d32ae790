#pragma once

#include "control/questions/question_dispatcher.hpp"
#include "control/quiesce/quiesce_round.hpp"

namespace ductile::control {

/// Follows each MPI program from its Hello, which it answers with Welcome, until its socket closes.
class RankConnections {
 public:
  RankConnections(const JobView& job, Outbox& out, Outcome& outcome, Membership& members, Sets& sets,
                  ReinitRegion& region, Attachments& attachments, QuiesceRound& round, SetChanges& changes,
                  Spawns& spawns, QuestionDispatcher& dispatcher)
      : job_(job),
        out_(out),
        outcome_(outcome),
        members_(members),
        sets_(sets),
        region_(region),
        attachments_(attachments),
        round_(round),
        changes_(changes),
        spawns_(spawns),
        dispatcher_(dispatcher) {}

  /// Whether a Hello of that process has to wait.
  bool must_wait(ProcessId process) const;
  /// Returns false if the Hello has to wait, and be tried again.
  bool try_to_connect(Incarnation who);
  void set_in_use(ProcessId process, bool open);
  void disconnect(Incarnation who);

 private:
  void welcome(ProcessId process);
  std::uint32_t universe_size(HostId host) const;

  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Membership& members_;
  Sets& sets_;
  ReinitRegion& region_;
  Attachments& attachments_;
  QuiesceRound& round_;
  SetChanges& changes_;
  Spawns& spawns_;
  QuestionDispatcher& dispatcher_;
};

}  // namespace ductile::control
