#pragma once

#include <optional>

#include "runtime/agent_link.hpp"
#include "runtime/endpoint_set.hpp"
#include "runtime/job_event.hpp"

namespace ductile::runtime {

/// Saves this process for a checkpoint. Call it on the service thread, with the endpoints drained. It returns
/// with them detached: in this process, and again in each process that is restored from the image. A restored
/// process gets a restart event. The original gets none, whether or not the checkpoint has succeeded.
std::optional<JobEvent> suspend_for_checkpoint(const control::Suspend& order,
                                               const os::Descriptor& shared_state_file, const AgentLink& link,
                                               EndpointSet& endpoints, LockedEndpoints& locked);

}  // namespace ductile::runtime
