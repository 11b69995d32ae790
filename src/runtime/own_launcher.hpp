#pragma once

#include "control/protocol/job_number.hpp"
#include "runtime/agent_link.hpp"

namespace ductile::runtime {

/// For a program that was started without mpiexec: starts the one that is installed beside this library, has
/// it adopt the process with its job number and arena, and returns the link to it.
AgentLink start_own_launcher(const control::NumberClaim& claim, const os::Descriptor& arena);

}  // namespace ductile::runtime
