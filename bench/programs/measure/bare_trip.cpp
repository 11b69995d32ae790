#include "bare_trip.hpp"

#include <fcntl.h>
#include <mpi.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "measure.hpp"

namespace ductile::bench {

/// Each cache line has a page to itself, so that no prefetcher fetches it along with the other.
struct alignas(4096) BareTrip::Line {
  std::atomic<std::uint64_t> turn;

  void await(std::uint64_t wanted) const {
    // Yielding at last keeps two ranks on one core from spending a time slice on each trip.
    constexpr long spins_before_yield = 50'000;
    for (long spins = 0; turn.load(std::memory_order_acquire) != wanted; ++spins) {
      if (spins > spins_before_yield) {
        sched_yield();
      }
    }
  }
};

BareTrip::BareTrip(MPI_Comm team) {
  int descriptor = -1;
  if (world_rank() == 0) {
    descriptor = memfd_create("bare-trip", MFD_CLOEXEC);
    expect(descriptor >= 0 && ftruncate(descriptor, 2 * sizeof(Line)) == 0, "to make shared memory");
  }
  std::array<int, 2> owner{getpid(), descriptor};
  MPI_Bcast(owner.data(), owner.size(), MPI_INT, 0, team);
  if (world_rank() != 0) {
    const std::string path = "/proc/" + std::to_string(owner[0]) + "/fd/" + std::to_string(owner[1]);
    descriptor = open(path.c_str(), O_RDWR | O_CLOEXEC);
  }
  void* address = mmap(nullptr, 2 * sizeof(Line), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  expect(address != MAP_FAILED, "to map rank 0's shared memory");
  lines_ = static_cast<Line*>(address);
  MPI_Barrier(team);
  close(descriptor);
}

BareTrip::~BareTrip() {
  munmap(lines_, 2 * sizeof(Line));
}

void BareTrip::go_and_return(int side, long times) {
  Line& there = lines_[0];
  Line& back = lines_[1];
  const std::uint64_t last = turns_[side] + times;
  for (std::uint64_t turn = turns_[side] + 1; turn <= last; ++turn) {
    if (side == 0) {
      there.turn.store(turn, std::memory_order_release);
      back.await(turn);
    } else {
      there.await(turn);
      back.turn.store(turn, std::memory_order_release);
    }
  }
  turns_[side] = last;
}

double BareTrip::microseconds(int side) {
  // The median of several batches is not moved by an interrupt, or by one rank arriving late.
  constexpr int trips_per_batch = 100;
  std::array<double, 7> batches{};
  for (double& seconds : batches) {
    const double start = seconds_now();
    go_and_return(side, trips_per_batch);
    seconds = seconds_now() - start;
  }
  std::sort(batches.begin(), batches.end());
  return batches[batches.size() / 2] * 1e6 / (2 * trips_per_batch);
}

}  // namespace ductile::bench
