// Saves itself as often as its argument says, each time with every kind of timed wait under way. After each
// restart it checks its clocks, and waits in each way again: for a deadline from before, and for a new one.

#include <mpi-ext.h>
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <latch>
#include <list>

#include "timed_waits.hpp"

namespace {

using timed_waits::from_now;
using timed_waits::read_clock;
using timed_waits::Wait;

constexpr std::int64_t millisecond = 1'000'000;
constexpr std::int64_t duration = 600 * millisecond;
/// Far more than the test takes, and far less than the hosts' uptimes differ by.
constexpr std::int64_t hour = 3'600'000 * millisecond;

void require(bool holds, const char* what, clockid_t clock) {
  if (!holds) {
    std::fprintf(stderr, "wrong: %s on clock %d\n", what, clock);
    std::_Exit(1);
  }
}

void wait_out(const Wait& wait, const timespec& deadline) {
  require(wait.times_out(wait.clock, deadline), wait.name, wait.clock);
  require(read_clock(wait.clock) >= deadline.tv_sec * 1000 * millisecond + deadline.tv_nsec, wait.name,
          wait.clock);
}

void wait_through_restart(const Wait& wait, std::latch& started, const std::latch& restarted) {
  const timespec first = from_now(wait.clock, duration);
  const timespec second = from_now(wait.clock, duration + 50 * millisecond);
  started.count_down();
  wait_out(wait, first);
  restarted.wait();
  wait_out(wait, second);
  wait_out(wait, from_now(wait.clock, 20 * millisecond));
}

constexpr std::array clocks{CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW,      CLOCK_MONOTONIC_COARSE,
                            CLOCK_BOOTTIME,  CLOCK_PROCESS_CPUTIME_ID, CLOCK_THREAD_CPUTIME_ID};

void save_once() {
  const std::vector<Wait> waits = timed_waits::all();
  std::latch started(std::ssize(waits));
  std::latch restarted(1);
  std::list<std::jthread> threads;
  for (const Wait& wait : waits) {
    threads.emplace_back([&] { wait_through_restart(wait, started, restarted); });
  }
  started.wait();
  std::array<std::int64_t, clocks.size()> before{};
  std::ranges::transform(clocks, before.begin(), read_clock);
  int is_restarted = 0;
  MPIX_Checkpoint(&is_restarted);
  if (is_restarted == 0) {
    std::_Exit(9);
  }
  for (std::size_t index = 0; index < clocks.size(); ++index) {
    const std::int64_t passed = read_clock(clocks[index]) - before[index];
    require(passed >= 0 && passed < hour, "the time", clocks[index]);
  }
  const std::int64_t earlier = read_clock(CLOCK_MONOTONIC);
  const auto wtime = static_cast<std::int64_t>(MPI_Wtime() * 1000 * millisecond);
  require(wtime > earlier - millisecond && wtime < read_clock(CLOCK_MONOTONIC) + millisecond, "MPI_Wtime",
          CLOCK_MONOTONIC);
  restarted.count_down();
}

}  // namespace

int main(int count, char** arguments) {
  int level = 0;
  MPI_Init_thread(&count, &arguments, MPI_THREAD_FUNNELED, &level);
  for (int left = std::atoi(arguments[1]); left > 0; --left) {
    save_once();
  }
  std::puts("done");
  MPI_Finalize();
}
