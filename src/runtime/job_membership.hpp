#pragma once

#include <optional>

#include "control/protocol/job_number.hpp"
#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// A process's place in its job.
struct JobMembership {
  /// Absent in a program that was started without mpiexec, and so is a job of one rank. Such a program keeps
  /// `arena` and `claim`, to hand them to a launcher if it comes to need one.
  std::optional<AgentLink> link;
  ProcessId process{};
  control::Welcome welcome;
  os::Descriptor arena;
  control::NumberClaim claim;
};

/// Reports to the agent that the environment names. It waits for other ranks only if another launcher has
/// started the process, and it has no agent yet.
JobMembership join_job();

}  // namespace ductile::runtime
