#pragma once

#include <string>
#include <vector>

#include "control/membership/process_lifecycle.hpp"
#include "control/resize/pset_rounds.hpp"

namespace ductile::control {

struct SetChangesUses {
  const JobView& job_;
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  ProcessLifecycle& lifecycle_;
  PsetRounds& rounds_;
};

/// Carries out operations on process sets, one at a time, for the program and for `ductile resize` outside a
/// Reinit region. A change is first queued, then starts its newcomers, then takes effect in ductile://job,
/// and is then pending until the program has taken it.
class SetChanges : SetChangesUses {
 public:
  explicit SetChanges(const SetChangesUses& uses) : SetChangesUses(uses) {}

  void operate(const Asker& asker, const Operate& request) { state_.queue.push_back({asker, request}); }
  /// A resize with the program's help. It is refused at once if the program would never notice.
  void resize(const ResizeAsked& request);
  /// Kills the last processes of a job that goes on after failures.
  void force_shrink(const ResizeAsked& request);

  /// Begins the next change, or lets one take effect. Returns false if there is nothing to do now.
  bool try_next_step();
  /// Concludes the pending changes that the program has taken by making a communicator.
  void conclude_taken();

  /// Whether the process is a newcomer of a change that has yet to take effect.
  bool is_starting(ProcessId process) const {
    return state_.starting && state_.starting->newcomers.contains(process);
  }
  void note_started(ProcessId process) { state_.unstarted.erase(process); }
  /// The process could not be started, so the change that adds it is declined. Returns false if there is
  /// none.
  bool decline(ProcessId process, const std::string& reason);

  /// Drops the operations that have not begun.
  bool withdraw(const Askers& askers);
  void withdraw(ClientId client);

  // For programs that ask for pending changes.
  Operated query(ProcessId asker, const std::string& set);
  void finish(ProcessId asker, const std::string& set);

  const saved::SetChanges& save() const { return state_; }
  void load(const saved::SetChanges& saved) { state_ = saved; }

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

  saved::SetChanges state_;
};

}  // namespace ductile::control
