// Tests the checker: on litmus tests whose outcomes C++20 fixes, on random programs, and on faults that it
// must report.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <random>
#include <string_view>

#include "checker/explorer.hpp"
#include "checker/spin_hook.hpp"
#include "os/futex.hpp"

namespace ductile::memory_model {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;
constexpr auto acquire = std::memory_order_acquire;
constexpr auto release = std::memory_order_release;
constexpr auto seq_cst = std::memory_order_seq_cst;

enum Variable { x, y };

struct Instruction {
  /// `try_set` replaces only a zero.
  enum Kind { load, store, exchange, try_set, fence, compiler_fence, membarrier };

  bool reads() const { return kind == load || kind == exchange || kind == try_set; }

  Kind kind;
  std::memory_order order = seq_cst;
  Variable variable = x;
  int value = 0;
};

using Threads = std::vector<std::vector<Instruction>>;

Instruction load(Variable variable, std::memory_order order) {
  return {Instruction::load, order, variable};
}

Instruction store(Variable variable, int value, std::memory_order order) {
  return {Instruction::store, order, variable, value};
}

Instruction exchange(Variable variable, int value, std::memory_order order) {
  return {Instruction::exchange, order, variable, value};
}

Instruction fence(std::memory_order order) {
  return {Instruction::fence, order};
}

struct Machine {
  void execute(const Instruction& instruction, std::size_t thread) {
    const auto [kind, order, variable, value] = instruction;
    int read = 0;
    if (kind == Instruction::load) {
      read = std::atomic_ref(memory[variable]).load(order);
    } else if (kind == Instruction::store) {
      std::atomic_ref(memory[variable]).store(value, order);
    } else if (kind == Instruction::exchange) {
      read = std::atomic_ref(memory[variable]).exchange(value, order);
    } else if (kind == Instruction::try_set) {
      std::atomic_ref(memory[variable]).compare_exchange_strong(read, value, order);
    } else if (kind == Instruction::fence) {
      std::atomic_thread_fence(order);
    } else if (kind == Instruction::compiler_fence) {
      std::atomic_signal_fence(seq_cst);
    } else {
      os::fence_other_threads();
    }
    if (instruction.reads()) {
      digits[thread] = 10 * digits[thread] + read;
      scale[thread] *= 10;
    }
  }

  /// Its decimal digits are the values that were read, thread by thread, and then the final x and y.
  std::uint64_t outcome() const {
    std::uint64_t all = 0;
    for (std::size_t thread = 0; thread < digits.size(); ++thread) {
      all = all * scale[thread] + digits[thread];
    }
    return (10 * all + memory[x]) * 10 + memory[y];
  }

  std::array<int, 2> memory{};
  std::array<std::uint64_t, 4> digits{};
  std::array<std::uint64_t, 4> scale{1, 1, 1, 1};
};

Result explore(const Threads& threads, const Options& options = {}) {
  const auto set_up = [&] {
    auto* machine = new Machine;
    Program program{.finish = [machine] { observe(machine->outcome()); }};
    for (std::size_t thread = 0; thread < threads.size(); ++thread) {
      program.threads.emplace_back([&threads, machine, thread] {
        for (const Instruction& instruction : threads[thread]) {
          machine->execute(instruction, thread);
        }
      });
    }
    return program;
  };
  return Explorer(set_up, options).run();
}

int failures = 0;

void check(bool holds, std::string_view name) {
  if (!holds) {
    fmt::print("FAILED: {}\n", name);
    ++failures;
  }
}

void check_allowed(const char* name, const Threads& threads, const char* outcome, bool is_allowed = true) {
  const Result result = explore(threads);
  check(result.failure.empty() && result.executions > 1 &&
            result.outcomes.contains(std::stoull(outcome)) == is_allowed,
        name);
}

void check_forbidden(const char* name, const Threads& threads, const char* outcome) {
  check_allowed(name, threads, outcome, false);
}

void check_message_passing() {
  const auto passing = [](auto data, auto sending, auto receiving) {
    return Threads{{store(x, 1, data), store(y, 1, sending)}, {load(y, receiving), load(x, data)}};
  };
  check_forbidden("MP", passing(relaxed, release, acquire), "1011");
  check_allowed("MP, relaxed store", passing(relaxed, relaxed, acquire), "1011");
  check_allowed("MP, relaxed load", passing(relaxed, release, relaxed), "1011");
  check_allowed("MP, seq_cst data", passing(seq_cst, relaxed, relaxed), "1011");
  check_forbidden("MP, fences",
                  {{store(x, 1, relaxed), fence(release), store(y, 1, relaxed)},
                   {load(y, relaxed), fence(acquire), load(x, relaxed)}},
                  "1011");
  const std::vector receiver{load(y, acquire), load(x, relaxed)};
  check_forbidden("MP, release sequence",
                  {{store(x, 1, relaxed), store(y, 1, release)}, {exchange(y, 2, relaxed)}, receiver},
                  "12012");
  check_allowed("MP, later relaxed store",
                {{store(x, 1, relaxed), store(y, 1, release), store(y, 2, relaxed)}, receiver}, "2012");
  check_forbidden("WRC", {{store(x, 1, relaxed)}, {load(x, relaxed), store(y, 1, release)}, receiver},
                  "11011");
}

void check_store_buffering() {
  const auto buffering = [](auto storing, Instruction first, Instruction second, auto loading) {
    return Threads{{store(x, 1, storing), first, load(y, loading)},
                   {store(y, 1, storing), second, load(x, loading)}};
  };
  const Instruction none = fence(relaxed);
  const Instruction light{Instruction::compiler_fence};
  const Instruction heavy{Instruction::membarrier};
  check_forbidden("SB", buffering(seq_cst, none, none, seq_cst), "0011");
  check_allowed("SB, acquire loads", buffering(seq_cst, none, none, acquire), "0011");
  check_allowed("SB, release stores", buffering(release, none, none, seq_cst), "0011");
  check_forbidden("SB, fences", buffering(relaxed, fence(seq_cst), fence(seq_cst), relaxed), "0011");
  check_allowed("SB, one fence", buffering(relaxed, fence(seq_cst), none, relaxed), "0011");
  check_forbidden(
      "SB, fence and seq_cst",
      {{store(x, 1, relaxed), fence(seq_cst), load(y, relaxed)}, {store(y, 1, seq_cst), load(x, seq_cst)}},
      "0011");
  check_forbidden("SB, membarrier", buffering(relaxed, light, heavy, relaxed), "0011");
  check_allowed("SB, membarrier alone", buffering(relaxed, none, heavy, relaxed), "0011");
  check_allowed("SB, compiler fence", buffering(relaxed, light, fence(seq_cst), relaxed), "0011");
}

void check_orders_of_stores() {
  const auto independent_reads = [](auto storing, Instruction between, auto loading) {
    return Threads{{load(x, loading), between, load(y, loading)},
                   {load(y, loading), between, load(x, loading)},
                   {store(x, 1, storing)},
                   {store(y, 1, storing)}};
  };
  check_allowed("IRIW, acquire", independent_reads(release, fence(relaxed), acquire), "101011");
  check_forbidden("IRIW, seq_cst", independent_reads(seq_cst, fence(relaxed), seq_cst), "101011");
  check_forbidden("IRIW, fences", independent_reads(relaxed, fence(seq_cst), relaxed), "101011");
  check(explore(independent_reads(relaxed, fence(relaxed), relaxed)).executions == 16, "each execution once");

  const auto two_and_two = [](auto order) {
    return Threads{{store(x, 1, order), store(y, 2, order)}, {store(y, 1, order), store(x, 2, order)}};
  };
  check_allowed("2+2W, release", two_and_two(release), "11");
  check_forbidden("2+2W, seq_cst", two_and_two(seq_cst), "11");
  check_forbidden("CoRR", {{store(x, 1, relaxed)}, {load(x, relaxed), load(x, relaxed)}}, "1010");
  check_forbidden("atomicity", {{exchange(x, 1, relaxed)}, {exchange(x, 1, relaxed)}}, "0010");
  // C++20 and Arm allow this one. It is the limit of the checker's model.
  check_forbidden("LB", {{load(x, relaxed), store(y, 1, relaxed)}, {load(y, relaxed), store(x, 1, relaxed)}},
                  "1111");
}

Threads random_threads(std::mt19937& random, bool is_weak) {
  Threads threads(2 + random() % 2);
  int value = 0;
  for (auto& thread : threads) {
    for (std::size_t count = 1 + random() % 3; count > 0; --count) {
      const auto kind = static_cast<Instruction::Kind>(random() % 5);
      const std::array orders{seq_cst, relaxed, kind == Instruction::store ? release : acquire};
      thread.push_back({kind, orders[is_weak ? random() % 3 : 0], random() % 2 == 0 ? x : y, ++value});
    }
  }
  return threads;
}

std::set<std::uint64_t> outcomes_of_interleavings(const Threads& threads) {
  std::vector<std::size_t> turns;
  for (std::size_t thread = 0; thread < threads.size(); ++thread) {
    turns.insert(turns.end(), threads[thread].size(), thread);
  }
  std::set<std::uint64_t> outcomes;
  do {
    Machine machine;
    std::array<std::size_t, 3> next{};
    for (const std::size_t thread : turns) {
      machine.execute(threads[thread][next[thread]++], thread);
    }
    outcomes.insert(machine.outcome());
  } while (std::ranges::next_permutation(turns).found);
  return outcomes;
}

void check_random_programs() {
  constexpr unsigned seeds = 1000;
  for (unsigned seed = 1; seed <= seeds; ++seed) {
    std::mt19937 random(seed);
    const Threads strong = random_threads(random, false);
    check(explore(strong).outcomes == outcomes_of_interleavings(strong),
          fmt::format("seq_cst gives the interleavings, seed {}", seed));
    const Threads weak = random_threads(random, true);
    check(explore(weak).executions == explore(weak, {.postpones_every_load = true}).executions,
          fmt::format("no execution is skipped, seed {}", seed));
  }
}

struct Shared {
  std::atomic<std::uint32_t> flag;
  int data;
  std::mutex mutex;
};

std::string failure_of(void (*first)(Shared&), void (*second)(Shared&)) {
  const auto set_up = [&] {
    auto* shared = new Shared();
    return Program{{[=] { first(*shared); }, [=] { second(*shared); }}};
  };
  return Explorer(set_up, {}).run().failure;
}

void check_failures() {
  const auto nothing = [](Shared&) {};
  const auto write = [](Shared& shared) { ++shared.data; };
  const auto write_locked = [](Shared& shared) {
    const std::lock_guard lock(shared.mutex);
    ++shared.data;
  };
  const auto set = [](Shared& shared) { shared.flag = 1; };
  const auto spin = [](Shared& shared) {
    while (shared.flag == 0) {
      os::relax();
    }
  };
  const auto sleep = [](Shared& shared) { os::futex_wait(shared.flag, 0, 1, std::nullopt); };
  const auto wake = [](Shared& shared) {
    shared.flag = 1;
    os::futex_wake(shared.flag, 1);
  };
  check(failure_of(write, write_locked) == "a data race", "race");
  check(failure_of(write_locked, write_locked).empty(), "mutex");
  check(failure_of(spin, nothing) == "thread 0 waits for ever", "endless spin");
  check(failure_of(spin, set).empty(), "spin");
  check(failure_of(set, sleep) == "thread 1 is never woken", "lost wake-up");
  check(failure_of(sleep, wake).empty(), "wake-up");
}

}  // namespace
}  // namespace ductile::memory_model

int main() {
  using namespace ductile::memory_model;
  check_message_passing();
  check_store_buffering();
  check_orders_of_stores();
  check_random_programs();
  check_failures();
  return failures == 0 ? 0 : 1;
}
