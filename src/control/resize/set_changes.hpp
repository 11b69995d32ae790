#pragma once

#include <deque>
#include <string>
#include <vector>

#include "control/membership/process_lifecycle.hpp"
#include "control/resize/pset_rounds.hpp"

namespace ductile::control {

/// Carries out operations on process sets, one at a time, for the program and for `ductile resize` outside a
/// Reinit region. A change is first queued, then starts its newcomers, then takes effect in ductile://job,
/// and is then pending until the program has taken it.
class SetChanges {
 public:
  SetChanges(const JobView& job, Outbox& out, Membership& members, Sets& sets, Failures& failures,
             ProcessLifecycle& lifecycle, PsetRounds& rounds)
      : job_(job),
        out_(out),
        members_(members),
        sets_(sets),
        failures_(failures),
        lifecycle_(lifecycle),
        rounds_(rounds) {}

  void operate(const Asker& asker, const Operate& request) { queue_.push_back({asker, request}); }
  /// A resize with the program's help. It is refused at once if the program would never notice.
  void resize(const ResizeAsked& request);
  /// Kills the last processes of a job that goes on after failures.
  void force_shrink(const ResizeAsked& request);

  /// Begins the next change, or lets one take effect. Returns false if there is nothing to do now.
  bool try_next_step();
  /// Concludes the pending changes that the program has taken by making a communicator.
  void conclude_taken();

  /// Whether the process is a newcomer of a change that has yet to take effect.
  bool is_starting(ProcessId process) const { return starting_ && starting_->newcomers.contains(process); }
  void note_started(ProcessId process) { unstarted_.erase(process); }
  /// The process could not be started, so the change that adds it is declined. Returns false if there is
  /// none.
  bool decline(ProcessId process, const std::string& reason);

  /// Drops the operations that have not begun.
  std::vector<Asker> withdraw(const Askers& askers);
  void withdraw(ClientId client);

  // For programs that ask for pending changes.
  Operated query(ProcessId asker, const std::string& set);
  void finish(ProcessId asker, const std::string& set);

  saved::SetChanges save() const;
  void load(const saved::SetChanges& saved);

 private:
  using Request = saved::ChangeRequest;
  using Change = saved::SetChange;
  using Pending = std::vector<Change>::iterator;

  void begin(Request request);
  void cancel(const Asker& asker, const std::string& set);
  Operate operation_for(const ResizeAsked& request) const;
  void take_effect();
  void turn_down(const Request& request, const std::string& reason);
  Pending find_pending(ProcessId asker, const std::string& set);
  /// The program has taken the change.
  Pending conclude(Pending change);
  /// Returns false if the program has begun to take the change.
  bool try_to_undo(Pending change);

  const JobView& job_;
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  ProcessLifecycle& lifecycle_;
  PsetRounds& rounds_;
  std::deque<Request> queue_;
  /// The change whose newcomers are being started, and which of them have not been yet.
  std::optional<Change> starting_;
  std::set<ProcessId> unstarted_;
  /// The changes that have taken effect, and that somebody may still ask about. The oldest is first.
  std::vector<Change> pending_;
  /// The set about which the program has last asked.
  std::string watched_set_;
};

}  // namespace ductile::control
