// Waits for the files `go-1` and `go-2`, and is meant to be restarted on another machine meanwhile. Its
// threads use what differs between kernels and processors: the vDSO, and the layout of the registers.

#include <sched.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <ctime>
#include <string>
#include <thread>

#include "scenario.hpp"

namespace {

std::atomic<bool> is_over = false;

void read_clocks() {
  for (double last = 0; !is_over;) {
    timespec now{};
    timeval date{};
    REQUIRE(::clock_gettime(CLOCK_MONOTONIC, &now) == 0 && ::gettimeofday(&date, nullptr) == 0);
    const double seconds = static_cast<double>(now.tv_sec) + 1e-9 * static_cast<double>(now.tv_nsec);
    REQUIRE(seconds >= last && ::time(nullptr) > 1'000'000'000 && ::sched_getcpu() >= 0);
    last = seconds;
  }
}

/// The two sums live in registers.
void count_twice() {
  double by_ones = 0;
  double by_halves = 0;
  while (!is_over) {
    by_ones += 1;
    by_halves += 0.5;
  }
  REQUIRE(by_ones == 2 * by_halves);
}

/// A signal's frame lies on the stack throughout.
void wait_in_handler() {
  std::signal(SIGUSR1, [](int /*signal*/) {
    while (!is_over) {
      ::usleep(1000);
    }
  });
  std::raise(SIGUSR1);
}

void await_file(int number) {
  MPI_Barrier(MPI_COMM_WORLD);
  scenario::world_rank() == 0 ? std::printf("waiting for %d\n", number) : 0;
  while (::access(("go-" + std::to_string(number)).c_str(), F_OK) != 0) {
    ::usleep(10'000);
  }
  utsname system{};
  ::uname(&system);
  scenario::world_rank() == 0 ? std::printf("Linux %.4s\n", system.release) : 0;
}

}  // namespace

int main() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
  const std::jthread clocks(read_clocks);
  const std::jthread counter(count_twice);
  const std::jthread handler(wait_in_handler);
  await_file(1);
  // The loader binds each of these only now, and saves the registers meanwhile.
  volatile double eight = 8;
  REQUIRE(std::lround(std::cbrt(eight)) == 2);
  await_file(2);
  REQUIRE(std::lround(std::log2(eight)) == 3);
  is_over = true;
  MPI_Finalize();
}
