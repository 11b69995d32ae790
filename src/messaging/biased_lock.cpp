#include "messaging/biased_lock.hpp"

#include <algorithm>
#include <utility>

namespace ductile::messaging {
namespace {

/// With this many entries by the spin lock between two revocations, the revocations cost a few percent.
constexpr std::uint32_t most_entries_to_earn_bias = 1 << 14;

}  // namespace

BiasedLock::Hold& BiasedLock::lock() {
  // This may throw, so it comes before the lock is held.
  ThreadRecord& self = ThreadRecord::of_caller();
  take_spin_lock();
  if (revoke_bias()) {
    entries_to_earn_bias_ = std::min(4 * entries_to_earn_bias_, most_entries_to_earn_bias);
  }
  consider_bias_to(self);
  return spin_lock_;
}

void BiasedLock::take_spin_lock() {
  if (spin_lock_.exchange(this, std::memory_order_acquire) == nullptr) {
    return;
  }
  contenders_.fetch_add(1, std::memory_order_relaxed);
  do {
    wait_while(
        [this] { return spin_lock_.load(std::memory_order_relaxed) != nullptr && !is_held_for_long_; });
    if (is_held_for_long_) {
      const std::lock_guard wait_for_the_end(long_hold_);
    }
  } while (spin_lock_.exchange(this, std::memory_order_acquire) != nullptr);
  contenders_.fetch_sub(1, std::memory_order_relaxed);
}

bool BiasedLock::revoke_bias() {
  const ThreadRecord* owner = std::exchange(last_owner_, nullptr);
  if (owner == nullptr) {
    return false;
  }
  owner_ = nullptr;
  fence_entering_threads();
  wait_while([&] { return owner->biased_lock.load(std::memory_order_acquire) == this; });
  return true;
}

void BiasedLock::consider_bias_to(ThreadRecord& thread) {
  entries_in_a_row_ = std::exchange(latest_thread_, &thread) == &thread ? entries_in_a_row_ + 1 : 1;
  if (entries_in_a_row_ >= entries_to_earn_bias_ && !is_bias_forbidden_ && has_membarrier()) {
    entries_in_a_row_ = 0;
    last_owner_ = &thread;
    owner_.store(&thread, std::memory_order_release);
  }
}

void BiasedLock::lock_for_long() {
  take_spin_lock();
  long_hold_.lock();
  is_held_for_long_ = true;
  revoke_bias();
}

void BiasedLock::unlock_after_long() {
  is_held_for_long_ = false;
  long_hold_.unlock();
  unlock(spin_lock_);
}

void BiasedLock::forbid_bias(bool is_forbidden) {
  is_bias_forbidden_ = is_forbidden;
  if (is_forbidden) {
    // An owner can only be the caller. The next to lock still finds it in `last_owner_`, and waits for it.
    owner_ = nullptr;
  }
}

}  // namespace ductile::messaging
