#pragma once

#include <atomic>
#include <cstdint>

#include "base/ids.hpp"
#include "os/futex.hpp"
#include "transport/shm/arena.hpp"

namespace ductile::transport::shm {

/// Wakes the threads that sleep on an endpoint, from any process of the host.
///
/// All threads of a process sleep on one futex, each with a mask of the endpoints that it waits for. So one
/// thread can wait for several endpoints, and a wake-up reaches only the threads that it concerns.
///
/// A sleeper stores its flag and then looks for work. A waker publishes work and then loads the flag. Both do
/// so in the sequentially consistent order, so at least one of them sees the other's store.
class Waker {
 public:
  Waker(Arena& arena, Address owner)
      : has_sleepers_(arena.mailbox(owner).has_sleepers),
        wakes_(arena.mailbox({owner.process, EndpointIndex{0}}).wakes),
        // A prime, so that indices which differ only in their high bits get different bits too.
        mask_(std::uint32_t{1} << number(owner.endpoint) % 31) {}

  const std::atomic<std::uint32_t>& futex() const { return wakes_; }
  std::uint32_t mask() const { return mask_; }

  /// A sleeper reads the futex, calls this, and only then looks for work one last time.
  void announce_sleeper() {
    has_sleepers_.store(1);
    // The last look has relaxed and acquire loads, which may overtake even a sequentially consistent store.
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  /// Call it after publishing the work by a sequentially consistent operation or fence.
  void wake_if_sleeping() {
    if (has_sleepers_.load() != 0 && has_sleepers_.exchange(0) != 0) {
      wake();
    }
  }

  void wake() {
    wakes_.fetch_add(1);
    os::futex_wake(wakes_, mask_);
  }

 private:
  std::atomic<std::uint32_t>& has_sleepers_;
  std::atomic<std::uint32_t>& wakes_;
  std::uint32_t mask_;
};

}  // namespace ductile::transport::shm
