#pragma once

#include <optional>

#include "runtime/agent_link.hpp"
#include "runtime/endpoint_set.hpp"
#include "runtime/job_event.hpp"

namespace ductile::runtime {

/// Does what Suspend orders, on the service thread and with the endpoints drained and borrowed. They are
/// detached when it returns: in this process, and in each that is restored from its image. It tells which of
/// the two this is, unless the checkpoint has failed.
std::optional<JobEvent> suspend_for_checkpoint(const control::Suspend& order,
                                               const os::Descriptor& shared_state_file, const AgentLink& link,
                                               EndpointSet& endpoints, LockedEndpoints& locked);

}  // namespace ductile::runtime
