// Origins that work on a target's memory themselves.

#include "mpi/window/engine/target_locks.hpp"
#include "mpi/window/fences.hpp"
#include "scenarios/host.hpp"

namespace ductile::memory_model {
namespace {

using mpi::rma::LockMode;
using mpi::rma::TargetLocks;

/// An exclusive holder writes, and the others read if they get the lock shared.
struct WindowLock {
  template <class Work>
  auto guarded(Work work) {
    while (true) {
      if (const TargetLocks::GuardAttempt guard(locks, 0); guard) {
        return work();
      }
    }
  }

  void write() {
    if (guarded([&] { return locks.request_lock(0, LockMode::exclusive); }) ==
        TargetLocks::Outcome::granted) {
      ++memory;
      guarded([&] { return locks.release_lock(); });
    }
  }

  void read() {
    if (guarded([&] { return locks.try_share(1, false); })) {
      expect(memory <= 1, "the window holds what nobody wrote");
      guarded([&] { return locks.release_lock(); });
    }
  }

  TargetLocks locks{};
  int memory = 0;
};

const bool window_lock = add_scenario<WindowLock>(
    "window.lock", {&WindowLock::write, &WindowLock::read},
    {{"target_locks.hpp", "guard_.store"}, {"target_locks.hpp", "guard_.compare_exchange"}});

/// Puts and gets are relaxed accesses here.
struct Flushes {
  static void put(std::atomic<int>& target) {
    target.store(1, std::memory_order_relaxed);
    mpi::complete_direct_transfers();
  }

  static int get(const std::atomic<int>& target) {
    const int value = target.load(std::memory_order_relaxed);
    mpi::complete_direct_gets();
    return value;
  }

  void put_data_then_flag() {
    put(data);
    put(flag);
  }
  void get_flag_then_data() { expect(get(flag) == 0 || get(data) == 1, "a get overtakes a completed one"); }

  void put_data_get_flag() {
    put(data);
    saw_flag = get(flag) == 1;
  }
  void put_flag_get_data() {
    put(flag);
    saw_data = get(data) == 1;
  }

  std::atomic<int> data;
  std::atomic<int> flag;
  bool saw_flag = true;
  bool saw_data = true;

  void finish() const { expect(saw_flag || saw_data, "a get overtakes a completed put"); }
};

const bool flag_after_data = add_scenario<Flushes>(
    "window.flag_after_data", {&Flushes::put_data_then_flag, &Flushes::get_flag_then_data},
    {{"fences.hpp", "memory_order_seq_cst"}, {"fences.hpp", "memory_order_acquire"}});

const bool get_after_put =
    add_scenario<Flushes>("window.get_after_put", {&Flushes::put_data_get_flag, &Flushes::put_flag_get_data},
                          {{"fences.hpp", "memory_order_seq_cst"}});

}  // namespace
}  // namespace ductile::memory_model
