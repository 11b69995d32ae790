#pragma once

#include <atomic>
#include <cassert>
#include <cstdint>
#include <mutex>

#include "messaging/entry_handshake.hpp"

namespace ductile::messaging {

/// Lets one thread at a time into an endpoint, at almost no cost while it is always the same thread.
///
/// The lock is biased towards the thread that keeps taking it, its owner, which then enters by the handshake
/// of entry_handshake.hpp. Any other thread takes a spin lock and revokes the bias, which costs some 10 µs.
/// Each revocation makes the bias harder to earn, so threads that take turns end up with a plain spin lock.
/// The program's thread level need not be known.
///
/// Unlocking releases a Hold, and the next thread acquires that same word: the spin lock by taking it, and
/// the owner's record while it revokes the bias.
class BiasedLock : Pinned {
 public:
  /// The word that is set while a thread holds the lock, and that the thread clears to unlock.
  using Hold = std::atomic<const void*>;

  /// Locks if the caller is the owner, and else returns null. The caller holds no other lock by its bias.
  Hold* try_lock_as_owner() {
    ThreadRecord* self = ThreadRecord::of_caller_if_any();
    return self != nullptr && try_lock_as_owner(*self) ? &self->biased_lock : nullptr;
  }

  bool try_lock_as_owner(ThreadRecord& self) {
    assert(self.biased_lock == nullptr);
    self.biased_lock.store(this, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (owner_.load(std::memory_order_acquire) == &self) [[likely]] {
      return true;
    }
    unlock(self.biased_lock);
    return false;
  }

  Hold& lock();
  static void unlock(Hold& hold) { hold.store(nullptr, std::memory_order_release); }

  /// Locks for what may be long, so that the threads that are kept out sleep. The same thread unlocks. It may
  /// hold several locks in this way.
  void lock_for_long();
  void unlock_after_long();

  bool is_biased_to_caller() const {
    const ThreadRecord* self = ThreadRecord::of_caller_if_any();
    return owner_.load(std::memory_order_acquire) == self && self != nullptr;
  }

  /// Whether another thread holds the spin lock or waits for it. A thread that only polls then stays out.
  bool is_busy() const {
    return spin_lock_.load(std::memory_order_relaxed) != nullptr ||
           contenders_.load(std::memory_order_relaxed) != 0;
  }

  /// While the bias is forbidden, try_lock_as_owner always fails. The caller holds the lock.
  void forbid_bias(bool is_forbidden);

 private:
  void take_spin_lock();
  /// Returns whether the lock was biased.
  bool revoke_bias();
  void consider_bias_to(ThreadRecord& thread);

  alignas(cache_line) std::atomic<ThreadRecord*> owner_{nullptr};
  alignas(cache_line) Hold spin_lock_{nullptr};
  std::atomic<bool> is_held_for_long_{false};
  std::atomic<std::uint32_t> contenders_{0};
  /// Held with lock_for_long. The threads that are kept out sleep on it.
  std::mutex long_hold_;
  bool is_bias_forbidden_ = false;

  // The spin lock guards these.
  /// The thread that may be inside without the spin lock. Unlike `owner_`, it outlasts forbid_bias.
  ThreadRecord* last_owner_ = nullptr;
  const ThreadRecord* latest_thread_ = nullptr;
  std::uint32_t entries_in_a_row_ = 0;
  std::uint32_t entries_to_earn_bias_ = 1;
};

}  // namespace ductile::messaging
