#pragma once

#include <span>

#include "messaging/endpoint.hpp"
#include "messaging/wait.hpp"

namespace ductile::messaging {

/// Sends and receives a small message over shared memory with the least work: no operation, no queue, no
/// exception. Each function does its whole job, or changes nothing and returns false. The caller then takes
/// the general path, which is also what refills the PeerCache.
class ShortPath {
 public:
  /// Runs `work(path)` in place of a CallScope, if nothing calls for the slow path of one.
  template <class Work>
  static bool try_call(Work work) {
    ThreadRecord* self = ThreadRecord::of_caller_if_any();
    if (self == nullptr || self->call_depth.load(std::memory_order_relaxed) != 0) [[unlikely]] {
      return false;
    }
    self->call_depth.store(1, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const bool is_done = CallScope::slow_path.load(std::memory_order_acquire) == 0 && work(ShortPath(*self));
    self->call_depth.store(0, std::memory_order_release);
    return is_done;
  }

  /// Runs `work` in place of an Access. An endpoint that has failed or reports its entries has no owner, so
  /// this stays out of it.
  template <class Work>
  bool try_locked(Endpoint& endpoint, Work work) const {
    if (!endpoint.lock_.try_lock_as_owner(self_)) [[unlikely]] {
      return false;
    }
    const bool is_done = work();
    BiasedLock::unlock(self_.biased_lock);
    return is_done;
  }

  bool try_send(Endpoint& endpoint, PeerCache& peers, Rank destination, const Envelope& envelope,
                std::span<const std::byte> message) const {
    return try_with_peer(endpoint, peers, destination, [&](Peer& peer) {
      if (!peer.outbound.try_send_eager(envelope, message.data(), message.size())) [[unlikely]] {
        return false;
      }
      endpoint.activity_.note_entry();
      endpoint.statistics_.count_sent(message.size());
      return true;
    });
  }

  /// Takes the message straight from its ring, and waits a moment for that. The envelope has no wildcard.
  bool try_receive(Endpoint& endpoint, PeerCache& peers, const Envelope& envelope, std::span<std::byte> room,
                   Bytes& size) const {
    // A program whose receives all succeed here must still make progress on its other operations.
    constexpr std::uint32_t calls_per_progress = 256;
    return try_with_peer(endpoint, peers, envelope.source, [&](Peer& peer) {
      const transport::shm::ShmReceiver* ring = peer.inbound.ring();
      if (ring == nullptr || endpoint.matcher_.has_posted() || !endpoint.matcher_.unexpected().empty() ||
          endpoint.activity_.note_entry() % calls_per_progress == 0) [[unlikely]] {
        return false;
      }
      // A receive that must wait has time to spare, so the other case gets the straight code.
      if (!ring->has_frame()) [[unlikely]] {
        if (!spin_for_frame(endpoint, *ring)) {
          return false;
        }
      }
      if (!peer.inbound.try_receive_next(envelope, room, size)) [[unlikely]] {
        return false;
      }
      endpoint.statistics_.count_received(size);
      return true;
    });
  }

 private:
  explicit ShortPath(ThreadRecord& self) : self_(self) {}

  template <class Work>
  bool try_with_peer(Endpoint& endpoint, PeerCache& peers, Rank rank, Work work) const {
    return try_locked(endpoint, [&] {
      const PeerCache::Entry& entry = peers.entry_for(rank);
      return entry.is_for(rank) && work(*entry.peer);
    });
  }

  ThreadRecord& self_;
};

}  // namespace ductile::messaging
