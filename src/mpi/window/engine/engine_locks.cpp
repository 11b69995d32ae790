#include "mpi/window/engine/engine.hpp"

namespace ductile::mpi::rma {
namespace {

/// Strict order keeps sharers from starving an exclusive request, but deadlocks a program in which a sharer
/// waits for a rank that queues behind that request. So after this long a shared request may go first.
constexpr os::Nanoseconds time_before_jumping_queue = 100 * os::millisecond;

}  // namespace

bool Engine::try_request_lock(Rank rank, LockMode mode, bool& is_granted) {
  if (!is_direct(rank)) {
    links_[rank].expect_grant(false);
    links_[rank].send_command({.opcode = Opcode::lock, .mode = mode});
    return true;
  }
  TargetLocks& locks = *targets_[rank].exposed.locks;
  const TargetLocks::GuardAttempt guard(locks, team_.rank);
  if (!guard) {
    look_again_soon();
    return false;
  }
  is_granted = locks.request_lock(team_.rank, mode);
  if (!is_granted) {
    links_[rank].expect_grant(true);
  }
  return true;
}

void Engine::try_jump_queue(Rank rank) {
  PeerLink& link = links_[rank];
  if (!is_direct(rank)) {
    link.send_command({.opcode = Opcode::jump_queue});
    link.needs_ack = true;
    return;
  }
  TargetLocks& locks = *targets_[rank].exposed.locks;
  if (const TargetLocks::GuardAttempt guard(locks, team_.rank); guard && locks.try_jump_queue(team_.rank)) {
    link.note_grant();
  }
}

void Engine::lock(Rank rank, LockMode mode) {
  bool is_granted = false;
  wait_until(rank, [&] { return try_request_lock(rank, mode, is_granted); });
  if (is_granted) {
    return;
  }
  os::Nanoseconds last_attempt = os::now();
  // The link's timer wakes this wait in time for the next attempt.
  wait_until(rank, [&] {
    if (mode == LockMode::shared && links_[rank].awaits_grant() &&
        os::now() - last_attempt > time_before_jumping_queue) {
      last_attempt = os::now();
      try_jump_queue(rank);
    }
    return !links_[rank].awaits_grant();
  });
}

void Engine::unlock(Rank rank) {
  // The target sends the data of a get from its window, which the next holder may change.
  await(rank);
  std::vector<Rank> grantees;
  wait_until(rank, [&] {
    if (!is_direct(rank)) {
      links_[rank].send_command({.opcode = Opcode::unlock, .wants_ack = true});
      return true;
    }
    TargetLocks& locks = *targets_[rank].exposed.locks;
    const TargetLocks::GuardAttempt guard(locks, team_.rank);
    if (guard) {
      grantees = locks.release_lock();
    } else {
      look_again_soon();
    }
    return static_cast<bool>(guard);
  });
  for (const Rank grantee : grantees) {
    enter([&] { send_grant(links_[grantee], rank); });
    await_commands(grantee);
  }
}

}  // namespace ductile::mpi::rma
