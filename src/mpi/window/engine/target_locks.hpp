#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/processor.hpp"

namespace ductile::mpi::rma {

enum class LockMode : std::uint8_t { shared, exclusive };

/// What the members of a window share about one of them: its lock, and the guard that makes accumulations
/// atomic. It begins as zeroed memory, which several processes may map. It holds ranks and no address, so it
/// means the same after a restart.
///
/// Taking the guard acquires, and giving it up releases. The lock changes only under the guard, so that also
/// orders one holder's accesses to the window before the next holder's.
class alignas(2 * cache_line) TargetLocks {
 public:
  /// An attempt to take the guard. The holder has access to its endpoint, so no process is ever saved with
  /// the guard taken. A holder may die with the guard, so nobody waits for the guard while holding access.
  class GuardAttempt : Pinned {
   public:
    GuardAttempt(TargetLocks& locks, Rank rank)
        : locks_(locks), is_taken_(locks.try_guard(rank) || locks.try_guard_for_a_moment(rank)) {}

    ~GuardAttempt() {
      if (is_taken_) {
        locks_.guard_.store(0, std::memory_order_release);
      }
    }

    explicit operator bool() const { return is_taken_; }

   private:
    TargetLocks& locks_;
    const bool is_taken_;
  };

  enum class Outcome : std::uint8_t { granted, queued, overflowing };

  // The caller of these holds the guard. The lock goes to ranks in the order of their requests.

  /// The queue is short, so that a window's memory does not grow with the square of its size. The requests
  /// that do not fit wait in the target's Server, which alone passes `is_oldest_overflow`.
  Outcome request_lock(Rank rank, LockMode mode, bool is_oldest_overflow = false) {
    if ((has_overflow && !is_oldest_overflow) || waiters_ == std::ssize(queue_)) {
      return Outcome::overflowing;
    }
    if (waiters_ == 0 && try_admit({rank, mode})) {
      return Outcome::granted;
    }
    queue_[waiters_++] = {rank, mode};
    return Outcome::queued;
  }

  /// Grants a shared lock if nobody has or wants an exclusive one, or with `may_jump_queue` if nobody has.
  bool try_share(Rank rank, bool may_jump_queue) {
    return (may_jump_queue || (waiters_ == 0 && !has_overflow)) && try_admit({rank, LockMode::shared});
  }

  /// Lets a rank that is queued for a shared lock join those who share it now, and says whether it has.
  bool try_jump_queue(Rank rank) {
    const std::span<Waiter> waiters = queue();
    const auto waiter = std::ranges::find(waiters, rank, &Waiter::rank);
    if (waiter == waiters.end() || !try_admit(*waiter)) {
      return false;
    }
    dequeue(static_cast<std::size_t>(waiter - waiters.begin()), 1);
    return true;
  }

  /// Returns the ranks that have the lock as a result, and must be told.
  std::vector<Rank> release_lock() {
    if (exclusive_holder_ != 0) {
      exclusive_holder_ = 0;
    } else {
      --sharers_;
    }
    std::vector<Rank> grantees;
    for (const Waiter waiter : queue()) {
      if (!try_admit(waiter)) {
        break;
      }
      grantees.push_back(waiter.rank);
    }
    dequeue(0, grantees.size());
    return grantees;
  }

  bool has_overflow;

 private:
  struct Waiter {
    Rank rank;
    LockMode mode;
  };

  bool try_guard(Rank rank) {
    Rank nobody = 0;
    return guard_.compare_exchange_strong(nobody, rank + 1, std::memory_order_acquire);
  }

  bool try_guard_for_a_moment(Rank rank) {
    constexpr int attempts = 100;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      os::relax();
      if (guard_.load(std::memory_order_relaxed) == 0 && try_guard(rank)) {
        return true;
      }
    }
    return false;
  }

  bool try_admit(Waiter waiter) {
    if (exclusive_holder_ != 0 || (waiter.mode == LockMode::exclusive && sharers_ != 0)) {
      return false;
    }
    if (waiter.mode == LockMode::exclusive) {
      exclusive_holder_ = waiter.rank + 1;
    } else {
      ++sharers_;
    }
    return true;
  }

  std::span<Waiter> queue() { return std::span(queue_).first(waiters_); }

  void dequeue(std::size_t first, std::size_t count) {
    const std::span<Waiter> rest = queue().subspan(first);
    std::shift_left(rest.begin(), rest.end(), static_cast<std::ptrdiff_t>(count));
    waiters_ -= static_cast<Rank>(count);
  }

  /// Each of these two holds its holder's rank plus one, or zero if there is no holder.
  std::atomic<Rank> guard_;
  Rank exclusive_holder_;
  Rank sharers_;
  Rank waiters_;
  std::array<Waiter, 29> queue_;
};

}  // namespace ductile::mpi::rma
