#pragma once

#include "messaging/endpoint.hpp"
#include "os/clock.hpp"

namespace ductile::mpi {

/// How long to wait for an answer from a process before nudging it. On one host a nudge takes about that
/// long, and costs the other's program some 15 µs. Between hosts a prompt answer may itself take longer, and
/// a nudge also occupies two agents. The caller has access to the endpoint.
inline os::Nanoseconds patience_with(ProcessId process, const messaging::Endpoint& endpoint) {
  return (endpoint.shares_memory_with(process) ? 50 : 500) * os::microsecond;
}

}  // namespace ductile::mpi
