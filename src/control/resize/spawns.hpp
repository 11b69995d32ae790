#pragma once

#include <map>
#include <string>

#include "control/membership/process_lifecycle.hpp"

namespace ductile::control {

/// The calls of MPI_Comm_spawn that wait for their children to start MPI.
class Spawns {
 public:
  Spawns(Outbox& out, Membership& members, Sets& sets, Failures& failures, ProcessLifecycle& lifecycle)
      : out_(out), members_(members), sets_(sets), failures_(failures), lifecycle_(lifecycle) {}

  /// Throws an Error if the job cannot grow.
  void begin(const Asker& asker, const Spawn& request);
  std::optional<Greeting> parents_of(SetId world) const;

  /// The process has started MPI.
  void note_ready(ProcessId process);
  /// Fails the whole call whose children are that world. Returns false if no such call waits.
  bool abandon(SetId world, const std::string& reason);
  /// Fails the calls in which the process is the parent or an unready child.
  void note_gone(ProcessId process);

  const std::map<SetId, saved::OpenSpawn>& save() const { return open_; }
  void load(const std::map<SetId, saved::OpenSpawn>& saved) { open_ = saved; }

 private:
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Failures& failures_;
  ProcessLifecycle& lifecycle_;
  /// By the children's world.
  std::map<SetId, saved::OpenSpawn> open_;
};

}  // namespace ductile::control
