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
    links_[rank].send_order({.verb = Verb::lock, .mode = mode});
    return true;
  }
  Control& control = *targets_[rank].segment.control;
  const Control::Turn turn(control, team_.rank);
  if (!turn) {
    look_again_soon();
    return false;
  }
  is_granted = control.request_lock(team_.rank, mode);
  if (!is_granted) {
    links_[rank].expect_grant(true);
  }
  return true;
}

void Engine::try_jump_queue(Rank rank) {
  Link& link = links_[rank];
  if (!is_direct(rank)) {
    link.send_order({.verb = Verb::jump_queue});
    link.needs_receipt = true;
    return;
  }
  Control& control = *targets_[rank].segment.control;
  if (const Control::Turn turn(control, team_.rank); turn && control.try_jump_queue(team_.rank)) {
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
  // The link's timer ends each nap in time.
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
  std::vector<Rank> heirs;
  wait_until(rank, [&] {
    if (!is_direct(rank)) {
      links_[rank].send_order({.verb = Verb::unlock, .wants_receipt = true});
      return true;
    }
    Control& control = *targets_[rank].segment.control;
    const Control::Turn turn(control, team_.rank);
    if (turn) {
      heirs = control.release_lock();
    } else {
      look_again_soon();
    }
    return static_cast<bool>(turn);
  });
  for (const Rank heir : heirs) {
    enter([&] { send_grant(links_[heir], rank); });
    await_orders(heir);
  }
}

}  // namespace ductile::mpi::rma
