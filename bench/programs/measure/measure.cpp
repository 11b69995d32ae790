#include "measure.hpp"

#include <mpi.h>
#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstring>

#include "bare_trip.hpp"
#include "turns.hpp"

namespace ductile::bench {
namespace {

double time_repeats(const Request& request, const std::function<void(long)>& repeat, long count) {
  MPI_Barrier(request.team);
  const double start = seconds_now();
  repeat(count);
  return largest_of_all_ranks(seconds_now() - start, request.team);
}

/// Also warms up: first uses connect ranks and touch pages. The best time counts, since one interruption
/// would else leave the samples too short.
double seconds_per_repeat(const Request& request, const std::function<void(long)>& repeat) {
  double best = time_repeats(request, repeat, 1);
  for (long count = 1;; count *= 2) {
    const auto repeats = static_cast<double>(count);
    best = std::min(best, time_repeats(request, repeat, count) / repeats);
    if (best * repeats >= request.pace.seconds / 4) {
      return best;
    }
  }
}

bool is_given_another_turn(const Request& request) {
  report_outcome(request, "paused");
  return await_order() == "sample";
}

bool is_pair_on_one_host(MPI_Comm team) {
  int size = 0;
  MPI_Comm_size(team, &size);
  if (size != 2) {
    return false;
  }
  MPI_Comm local = MPI_COMM_NULL;
  MPI_Comm_split_type(team, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
  MPI_Comm_size(local, &size);
  MPI_Comm_free(&local);
  return size == 2;
}

}  // namespace

void report(const Request& request, double value, double trip_before, double trip_after) {
  if (world_rank() == 0) {
    std::printf("{\"request\": \"%s\", \"value\": %.6g, \"trips\": [%.4g, %.4g]}\n", request.text.c_str(),
                value, trip_before, trip_after);
  }
}

void report_outcome(const Request& request, const char* outcome) {
  if (world_rank() == 0) {
    std::printf("{\"request\": \"%s\", \"outcome\": \"%s\"}\n", request.text.c_str(), outcome);
    std::fflush(stdout);
  }
}

void report_times(const Request& request, int operations_each, const std::function<void(long)>& repeat) {
  if (!is_pair_on_one_host(request.team)) {
    report_times(request, operations_each, repeat, [] { return 0; });
    return;
  }
  BareTrip trip(request.team);
  report_times(request, operations_each, repeat, [&] { return trip.microseconds(world_rank()); });
}

void report_times(const Request& request, int operations_each, const std::function<void(long)>& repeat,
                  const std::function<double()>& time_trip) {
  const double each = seconds_per_repeat(request, repeat);
  const long count = std::lround(std::ceil(request.pace.seconds / each));
  const auto take_sample = [&] {
    const double before = time_trip();
    const double seconds = time_repeats(request, repeat, count);
    const double after = time_trip();
    report(request, seconds * 1e6 / static_cast<double>(count * operations_each), before, after);
  };
  if (!takes_turns()) {
    for (int sample = 0; sample < request.pace.samples; ++sample) {
      take_sample();
    }
    return;
  }
  // The other jobs have had the cores and caches meanwhile. An operation this long outlasts that effect.
  constexpr double seconds_without_rewarming = 0.02;
  while (is_given_another_turn(request)) {
    if (each < seconds_without_rewarming) {
      time_repeats(request, repeat, (count + 1) / 2);
    }
    take_sample();
  }
}

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

int world_size() {
  int size = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  return size;
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

double largest_of_all_ranks(double value, MPI_Comm team) {
  double largest = 0;
  MPI_Allreduce(&value, &largest, 1, MPI_DOUBLE, MPI_MAX, team);
  return largest;
}

void bind_to_core(int side) {
  cpu_set_t cores;
  std::memset(&cores, 0xff, sizeof cores);
  sched_setaffinity(0, sizeof cores, &cores);
  sched_getaffinity(0, sizeof cores, &cores);
  for (int core = 0, seen = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != side) {
      CPU_CLR(core, &cores);
    }
  }
  sched_setaffinity(0, sizeof cores, &cores);
}

void expect(bool holds, const std::string& what) {
  if (!holds) {
    throw std::runtime_error("expected " + what);
  }
}

bool is_filled_with(std::span<const unsigned char> bytes, int byte) {
  return bytes.empty() ||
         (bytes[0] == byte && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

Pages::Pages(std::size_t size) : size_(size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  expect(address != MAP_FAILED, "memory for a buffer of " + std::to_string(size) + " bytes");
  data_ = static_cast<unsigned char*>(address);
}

Pages::Pages(std::size_t size, int byte) : Pages(size) {
  std::memset(data_, byte, size);
}

Pages::~Pages() {
  munmap(data_, size_);
}

bool Pages::holds_only(int byte) const {
  return is_filled_with({data_, size_}, byte);
}

}  // namespace ductile::bench
