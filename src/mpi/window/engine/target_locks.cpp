#include "mpi/window/engine/target_locks.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "os/processor.hpp"

namespace ductile::mpi::rma {

Bytes TargetLocks::size_for(Rank members) {
  return round_up(sizeof(TargetLocks) + static_cast<Bytes>(members) * sizeof(Waiter), alignof(TargetLocks));
}

bool TargetLocks::try_guard_for_a_moment(Rank rank) {
  constexpr int attempts = 100;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    os::relax();
    if (guard_.load(std::memory_order_relaxed) == 0 && try_guard(rank)) {
      return true;
    }
  }
  return false;
}

std::span<TargetLocks::Waiter> TargetLocks::queue() {
  return {reinterpret_cast<Waiter*>(this + 1), static_cast<std::size_t>(waiters_)};
}

void TargetLocks::dequeue(std::size_t first, std::size_t count) {
  const std::span<Waiter> rest = queue().subspan(first);
  std::shift_left(rest.begin(), rest.end(), static_cast<std::ptrdiff_t>(count));
  waiters_ -= static_cast<Rank>(count);
}

bool TargetLocks::try_admit(Waiter waiter) {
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

bool TargetLocks::request_lock(Rank rank, LockMode mode) {
  if (waiters_ == 0 && try_admit({rank, mode})) {
    return true;
  }
  ++waiters_;
  queue().back() = {rank, mode};
  return false;
}

bool TargetLocks::try_jump_queue(Rank rank) {
  const std::span<Waiter> waiters = queue();
  const auto waiter = std::ranges::find(waiters, rank, &Waiter::rank);
  if (waiter == waiters.end() || !try_admit(*waiter)) {
    return false;
  }
  dequeue(static_cast<std::size_t>(waiter - waiters.begin()), 1);
  return true;
}

std::vector<Rank> TargetLocks::release_lock() {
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

}  // namespace ductile::mpi::rma
