#include "mpi/window/synchronisation.hpp"

#include <numeric>

#include "messaging/wait.hpp"
#include "mpi/window/fences.hpp"
#include "mpi/window/win.hpp"

namespace ductile::mpi {
namespace {

void check_assertion(int assertion) {
  constexpr int known = constant::mode_nocheck | constant::mode_noprecede | constant::mode_noput |
                        constant::mode_nostore | constant::mode_nosucceed;
  if ((assertion & ~known) != 0) {
    fail(ErrorClass::assertion, "assert is no sum of the MPI_MODE_ constants of windows");
  }
}

bool needs_real_lock(int assertion) {
  check_assertion(assertion);
  return (assertion & constant::mode_nocheck) == 0;
}

std::vector<Rank> ranks_in_window(const Group& group, const Win& win) {
  std::vector<Rank> ranks;
  for (Rank member = 0; member < group.size(); ++member) {
    const std::optional<Rank> rank = win.comm().peers().rank_of((*group.roster())[member]);
    if (!rank) {
      fail(ErrorClass::group, "the member {} of group is not in the window", member);
    }
    ranks.push_back(*rank);
  }
  return ranks;
}

/// A program that spins on a call which never waits must still answer its peers, and share its processor.
[[gnu::noinline]] void make_progress(Win& win) {
  messaging::test_once(win.endpoint(), [] { return false; });
}

void make_progress_if_due(Win& win) {
  bool is_due = false;
  win.engine().enter([&] { is_due = win.engine().is_progress_due(); });
  if (is_due) {
    make_progress(win);
  }
}

enum class CompleteAt : bool { origin, target };

void await_transfers(rma::Engine& engine, std::span<const Rank> ranks, CompleteAt where) {
  if (where == CompleteAt::target) {
    for (const Rank rank : ranks) {
      engine.request_ack(rank);
    }
  }
  for (const Rank rank : ranks) {
    engine.await(rank);
  }
}

[[gnu::noinline]] void flush_links(Win& win, std::optional<Rank> rank, CompleteAt where) {
  const std::vector<Rank> ranks = rank ? std::vector{*rank} : win.engine().linked_ranks();
  await_transfers(win.engine(), ranks, where);
  win.engine().report_refusals(ranks);
}

/// Without a rank it flushes all.
void flush(Win& win, std::optional<Rank> rank, CompleteAt where) {
  bool is_quiet = false;
  bool is_progress_due = false;
  bool needs_fence = false;
  win.engine().enter([&] {
    rank ? win.epochs().require_locked(*rank) : win.epochs().require_passive();
    is_quiet = rank ? win.engine().is_quiet(*rank) : win.engine().is_quiet();
    is_progress_due = win.engine().is_progress_due();
    needs_fence = where == CompleteAt::target && win.engine().take_need_of_fence();
  });
  if (!is_quiet) [[unlikely]] {
    flush_links(win, rank, where);
  } else if (is_progress_due) [[unlikely]] {
    make_progress(win);
  }
  needs_fence ? complete_direct_transfers() : complete_direct_gets();
}

void end_locks(Win& win, std::span<const Rank> ranks, bool are_held) {
  rma::Engine& engine = win.engine();
  if (are_held) {
    for (const Rank rank : ranks) {
      engine.unlock(rank);
    }
  }
  await_transfers(engine, ranks, CompleteAt::target);
  complete_direct_transfers();
  make_progress_if_due(win);
  engine.report_refusals(ranks);
}

bool try_end_exposure(Win& win) {
  const bool is_over = win.engine().try_take_completions(win.epochs().posted_origins());
  if (is_over) {
    win.epochs().end_exposure();
  }
  return is_over;
}

}  // namespace

void complete_all_transfers(Win& win) {
  await_transfers(win.engine(), win.engine().linked_ranks(), CompleteAt::target);
}

void win_fence(int assertion, Win& win) {
  check_assertion(assertion);
  win.engine().enter([&] { win.epochs().fence((assertion & constant::mode_nosucceed) == 0); });
  const std::vector<Rank> ranks = win.engine().linked_ranks();
  await_transfers(win.engine(), ranks, CompleteAt::target);
  complete_direct_transfers();
  // No assertion saves this barrier: a direct access must not come before the target's own call.
  win.comm().collectives().barrier();
  win.engine().report_refusals(ranks);
}

void win_start(const Group& group, int assertion, Win& win) {
  check_assertion(assertion);
  const std::vector<Rank> targets = ranks_in_window(group, win);
  win.engine().enter([&] { win.epochs().start(targets); });
  for (const Rank target : targets) {
    win.engine().await_post(target);
  }
}

void win_complete(Win& win) {
  std::vector<Rank> targets;
  win.engine().enter([&] { targets = win.epochs().complete(); });
  complete_direct_transfers();
  for (const Rank target : targets) {
    win.engine().announce_completion(target);
  }
  await_transfers(win.engine(), targets, CompleteAt::origin);
  win.engine().report_refusals(targets);
}

void win_post(const Group& group, int assertion, Win& win) {
  check_assertion(assertion);
  const std::vector<Rank> origins = ranks_in_window(group, win);
  win.engine().enter([&] { win.epochs().post(std::ssize(origins)); });
  complete_direct_transfers();
  for (const Rank origin : origins) {
    win.engine().announce_post(origin);
  }
  for (const Rank origin : origins) {
    win.engine().await_commands(origin);
  }
}

void win_wait(Win& win) {
  win.engine().wait_for_calls(std::nullopt, [&] { return try_end_exposure(win); });
}

void win_test(Win& win, bool& flag) {
  messaging::test_once(
      win.endpoint(),
      [&] {
        win.engine().enter([&] { flag = try_end_exposure(win); });
        return flag;
      },
      [] { return messaging::Awaited{}; });
}

void win_lock(int lock_type, Rank rank, int assertion, Win& win) {
  if (lock_type != constant::lock_exclusive && lock_type != constant::lock_shared) {
    fail(ErrorClass::locktype, "lock_type is neither MPI_LOCK_EXCLUSIVE nor MPI_LOCK_SHARED");
  }
  const bool is_checked = needs_real_lock(assertion);
  const bool is_real = win.is_real_rank(rank, "rank");
  win.engine().enter([&] { win.epochs().lock(rank, is_checked); });
  if (is_real && is_checked) {
    win.engine().lock(rank,
                      lock_type == constant::lock_shared ? rma::LockMode::shared : rma::LockMode::exclusive);
  }
}

void win_lock_all(int assertion, Win& win) {
  const bool is_checked = needs_real_lock(assertion);
  win.engine().enter([&] { win.epochs().lock_all(is_checked); });
  if (is_checked) {
    win.engine().lock_all();
  }
}

void win_unlock(Rank rank, Win& win) {
  const bool is_real = win.is_real_rank(rank, "rank");
  bool is_held = false;
  win.engine().enter([&] { is_held = win.epochs().unlock(rank); });
  if (is_real) {
    end_locks(win, {&rank, 1}, is_held);
  }
}

void win_unlock_all(Win& win) {
  bool are_held = false;
  win.engine().enter([&] { are_held = win.epochs().unlock_all(); });
  std::vector<Rank> ranks(win.engine().size());
  std::iota(ranks.begin(), ranks.end(), 0);
  end_locks(win, ranks, are_held);
}

[[gnu::flatten]] void win_flush(Rank rank, Win& win) {
  if (win.is_real_rank(rank, "rank")) {
    flush(win, rank, CompleteAt::target);
  }
}

void win_flush_all(Win& win) {
  flush(win, std::nullopt, CompleteAt::target);
}

[[gnu::flatten]] void win_flush_local(Rank rank, Win& win) {
  if (win.is_real_rank(rank, "rank")) {
    flush(win, rank, CompleteAt::origin);
  }
}

void win_flush_local_all(Win& win) {
  flush(win, std::nullopt, CompleteAt::origin);
}

void win_sync(Win& win) {
  make_progress_if_due(win);
  complete_direct_transfers();
}

}  // namespace ductile::mpi
