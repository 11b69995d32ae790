#pragma once

// The one wait loop. It spins briefly, then yields, then sleeps. It is where a blocked call notices that its
// endpoint has failed, and lets other threads take the endpoint's lock. The caller holds no Access.

#include <span>

#include "base/function_ref.hpp"
#include "messaging/access.hpp"
#include "messaging/wait_registry.hpp"

namespace ductile::messaging {

using Endpoints = std::span<Endpoint* const>;

/// Makes progress on the endpoints until `is_done`. Whoever makes that true other than by completing an
/// operation or delivering a message calls Endpoint::wake. `describe` is called only if the wait grows long.
void wait_until(Endpoints endpoints, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe);

inline void wait_until(Endpoint& endpoint, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe) {
  Endpoint* const only = &endpoint;
  wait_until({&only, 1}, is_done, describe);
}

inline void wait_until(Endpoint& endpoint, FunctionRef<bool()> is_done) {
  wait_until(endpoint, is_done, [] { return Awaited{}; });
}

inline void wait_for(Endpoint& endpoint, const Operation& operation, FunctionRef<Awaited()> describe) {
  if (!operation.is_complete()) {
    wait_until(
        endpoint, [&] { return operation.is_complete(); }, describe);
  }
}

/// Spins until the ring has a frame, for a few microseconds at most, and only while the endpoint has nothing
/// else to do. The caller holds the endpoint's lock.
bool spin_for_frame(Endpoint& endpoint, const transport::shm::ShmReceiver& ring) noexcept;

/// Whether the calling thread's waits have found others on its processor.
bool is_processor_shared();

/// One turn of the loop, for the calls that test. It returns `is_done`. A program that spins on such calls
/// shares its processor as a waiting one would.
bool test_once(Endpoints endpoints, FunctionRef<bool()> is_done);

inline bool test_once(Endpoint& endpoint, FunctionRef<bool()> is_done) {
  Endpoint* const only = &endpoint;
  return test_once({&only, 1}, is_done);
}

/// The same for a call that a program repeats until it succeeds, which `ductile status` shows as a wait.
bool test_once(Endpoints endpoints, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe);

inline bool test_once(Endpoint& endpoint, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe) {
  Endpoint* const only = &endpoint;
  return test_once({&only, 1}, is_done, describe);
}

}  // namespace ductile::messaging
