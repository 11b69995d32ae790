#include "mpi/window/engine/engine.hpp"

namespace ductile::mpi::rma {
namespace {

/// Strict order keeps sharers from starving an exclusive request, but deadlocks a program in which a sharer
/// waits for a rank that queues behind that request. So after this long a shared request may go first.
constexpr os::Nanoseconds time_before_jumping_queue = 100 * os::millisecond;

}  // namespace

using Outcome = TargetLocks::Outcome;

/// A request that has gone to the target's Server counts as overflowing.
bool Engine::try_request_lock(Rank rank, LockMode mode, Outcome& outcome) {
  outcome = Outcome::overflowing;
  if (is_direct(rank)) {
    TargetLocks& locks = *targets_[rank].exposed.locks;
    const TargetLocks::GuardAttempt guard(locks, team_.rank);
    if (!guard) {
      schedule_retry();
      return false;
    }
    outcome = locks.request_lock(team_.rank, mode);
  }
  if (outcome != Outcome::granted) {
    links_[rank].expect_grant(outcome == Outcome::queued);
  }
  if (outcome == Outcome::overflowing) {
    links_[rank].send_command({.opcode = Opcode::lock, .mode = mode});
  }
  return true;
}

void Engine::try_jump_queue(Rank rank, bool by_command) {
  PeerLink& link = links_[rank];
  if (by_command || !is_direct(rank)) {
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
  Outcome outcome{};
  wait_until(rank, [&] { return try_request_lock(rank, mode, outcome); });
  if (outcome == Outcome::granted) {
    return;
  }
  os::Nanoseconds last_attempt = os::now();
  // The link's timer wakes this wait in time for the next attempt.
  wait_until(rank, [&] {
    if (mode == LockMode::shared && links_[rank].awaits_grant() &&
        os::now() - last_attempt > time_before_jumping_queue) {
      last_attempt = os::now();
      try_jump_queue(rank, outcome == Outcome::overflowing);
    }
    return !links_[rank].awaits_grant();
  });
}

Rank Engine::lock_free_ranks(Rank first, Rank end) {
  enum class Answer : std::uint8_t { due, granted, denied };
  std::vector<Answer> answers(end - first);
  // Ranks begin at different targets, so that those do not all hear from all at once.
  for (Rank turn = 0; turn < end - first; ++turn) {
    const Rank index = (team_.rank + turn) % (end - first);
    enter([&, rank = first + index] {
      if (is_direct(rank)) {
        TargetLocks& locks = *targets_[rank].exposed.locks;
        const TargetLocks::GuardAttempt guard(locks, team_.rank);
        answers[index] = guard && locks.try_share(team_.rank, false) ? Answer::granted : Answer::denied;
      } else {
        links_[rank].was_denied = false;
        links_[rank].expect_grant(false);
        links_[rank].send_command({.opcode = Opcode::try_lock});
      }
    });
  }
  Rank first_denied = end;
  for (Rank rank = first; rank < end; ++rank) {
    Answer& answer = answers[rank - first];
    wait_until(rank, [&] {
      if (answer == Answer::due && !links_[rank].awaits_grant()) {
        answer = links_[rank].was_denied ? Answer::denied : Answer::granted;
      }
      return answer != Answer::due;
    });
    if (answer == Answer::denied) {
      first_denied = std::min(first_denied, rank);
    } else if (rank > first_denied) {
      unlock(rank);
    }
  }
  return first_denied;
}

void Engine::lock_all() {
  // It waits for a lock only while it holds no later one, so it cannot deadlock with ranks that take several
  // locks in their order. Where locks are in demand, it asks for fewer at a time.
  for (Rank next = 0, count = size_; next < size_;) {
    const Rank end = next + std::min(count, size_ - next);
    next = lock_free_ranks(next, end);
    count = next < end ? std::max(count / 2, 1) : std::min(2 * count, size_);
    if (next < end) {
      lock(next++, LockMode::shared);
    }
  }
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
      schedule_retry();
    }
    return static_cast<bool>(guard);
  });
  for (const Rank grantee : grantees) {
    enter([&] { send_grant(links_[grantee], rank); });
    await_commands(grantee);
  }
}

}  // namespace ductile::mpi::rma
