#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"

namespace ductile::mpi::rma {

enum class LockMode : std::uint8_t { shared, exclusive };

/// What the members of a window share about one of them: its lock, and the guard that makes accumulations
/// atomic. It begins as zeroed memory of `size_for` bytes, which several processes may map. It holds ranks
/// and no address, so it means the same after a restart.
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

  static Bytes size_for(Rank members);

  // The caller of these holds the guard. The lock goes to ranks in the order of their requests.

  /// Says whether the rank has the lock now. Otherwise it is in the queue.
  bool request_lock(Rank rank, LockMode mode);
  /// Lets a rank that is queued for a shared lock join those who share it now, and says whether it has.
  bool try_jump_queue(Rank rank);
  /// Returns the ranks that have the lock as a result, and must be told.
  std::vector<Rank> release_lock();

 private:
  struct Waiter {
    Rank rank;
    LockMode mode;
  };

  bool try_guard(Rank rank) {
    Rank nobody = 0;
    return guard_.compare_exchange_strong(nobody, rank + 1, std::memory_order_acquire);
  }

  bool try_guard_for_a_moment(Rank rank);
  bool try_admit(Waiter waiter);
  std::span<Waiter> queue();
  void dequeue(std::size_t first, std::size_t count);

  /// Each of these two holds its holder's rank plus one, or zero if there is no holder.
  std::atomic<Rank> guard_;
  Rank exclusive_holder_;
  Rank sharers_;
  /// The queue follows in memory, with room for every member.
  Rank waiters_;
};

}  // namespace ductile::mpi::rma
