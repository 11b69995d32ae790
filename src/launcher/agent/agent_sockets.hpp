#pragma once

#include <optional>
#include <string>

#include "base/ids.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// What an agent must hold before it, or its reaper, is made.
struct AgentSockets {
  /// Listens under a new name.
  static AgentSockets open();

  /// Where its ranks connect.
  std::string name;
  os::Descriptor listener;
  /// Only mpiexec's own agent holds the job's number.
  os::Descriptor number_claim;
  /// The process that has started this launcher to be its own, if one has.
  std::optional<ProcessId> adopted;
  os::Descriptor adopted_arena;
};

}  // namespace ductile::launcher
