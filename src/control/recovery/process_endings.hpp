#pragma once

#include <string>

#include "control/recovery/rollbacks.hpp"
#include "control/recovery/watchdog.hpp"

namespace ductile::control {

struct ProcessEndingsUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  ProcessLifecycle& lifecycle_;
  SetChanges& changes_;
  Spawns& spawns_;
  Rollbacks& rollbacks_;
  Watchdog& watchdog_;
};

/// Decides what follows when a process ends, aborts or cannot be started: the Reinit region rolls back, the
/// job goes on without the process, it returns to a checkpoint, or it ends. It has no state of its own.
class ProcessEndings : ProcessEndingsUses {
 public:
  explicit ProcessEndings(const ProcessEndingsUses& uses) : ProcessEndingsUses(uses) {}

  void on(const Exited& event);
  void on(const Killed& event);
  void on(const NotStarted& event);
  void on_abort(ProcessId process, const Abort& request);
  /// The alarm has rung that was set when an MPI program left without finalizing.
  void on_vanished_alarm(Incarnation who);
  /// The process was killed by a signal, or lost with its host.
  void on_death(ProcessId process, int signal, std::string description);
  /// The job cannot go on after a death. It ends, or under `--on-failure restart` returns to a checkpoint.
  void fail_or_return(int signal, const std::string& description, const ProcessSet& failed = {});

  void finish_job_if_empty();

 private:
  void accept_end(ProcessId process);
  /// The job goes on without a process that has failed. Returns false if it cannot.
  bool try_to_do_without(ProcessId process, const std::string& description, int status);
  /// Ends an independent process and the rest of its world, and no other.
  void give_up_world_of(ProcessId process, const std::string& description, int status);
};

}  // namespace ductile::control
