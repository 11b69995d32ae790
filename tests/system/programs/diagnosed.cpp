// Jobs that are slow, stuck or dying, for those who ask why.

#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "scenario.hpp"

using scenario::world_rank;
using scenario::world_size;

// The tests look for these names in backtraces.
extern "C" {

[[gnu::noinline]] void store_to_nowhere() {
  static int* volatile nowhere = reinterpret_cast<int*>(0x10);  // NOLINT(performance-no-int-to-ptr)
  *nowhere = 1;
}

[[gnu::noinline]] void call_nowhere() {
  static int (*volatile nowhere)() = nullptr;
  REQUIRE(nowhere() == 0);  // NOLINT(clang-analyzer-core.CallAndMessage)
}

[[gnu::noinline]] void ruin_stack() {
  auto* volatile frame = static_cast<volatile char*>(__builtin_frame_address(0));
  for (int index = 0; index < 64; ++index) {
    frame[index] = 'x';
  }
  store_to_nowhere();
  REQUIRE(false);
}

[[gnu::noinline]] int recurse_for_ever(int depth) {
  std::array<volatile char, 1024> frame{};
  return depth < 0 ? 0 : recurse_for_ever(depth + 1) + frame[depth % 1024];
}

[[gnu::noinline]] void sleep_for_long() {
  REQUIRE(::usleep(600'000'000) == 0);
}

[[gnu::noinline]] void receive_in_vain() {
  REQUIRE(MPI_Recv(nullptr, 0, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS);
}
}

namespace {

int next_rank() {
  return (world_rank() + 1) % world_size();
}

void poll_request() {
  MPI_Request request{};
  MPI_Irecv(nullptr, 0, MPI_INT, next_rank(), 7, MPI_COMM_WORLD, &request);
  for (int is_done = 0; is_done == 0; ::usleep(100)) {
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
  }
}

void poll_probe() {
  for (int is_there = 0; is_there == 0;) {
    MPI_Iprobe(next_rank(), 8, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
  }
}

void stop_polling() {
  for (const double end = MPI_Wtime() + 0.3; MPI_Wtime() < end;) {
    int is_there = 0;
    MPI_Iprobe(next_rank(), 8, MPI_COMM_WORLD, &is_there, MPI_STATUS_IGNORE);
  }
  ::usleep(500'000);
  std::puts("computing");
  sleep_for_long();
}

void straggle() {
  while (true) {
    ::usleep(world_rank() == 2 ? 100'000 : 1000);
    MPI_Barrier(MPI_COMM_WORLD);
  }
}

void leave_region_early() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  MPIX_Reinit(
      [](void* /*data*/) {
        if (world_rank() == 0) {
          sleep_for_long();
        }
      },
      nullptr);
}

void crash_with_own_handler() {
  std::signal(SIGSEGV, [](int /*signal*/) { std::_Exit(42); });
  store_to_nowhere();
}

/// Each rank sends 1,000 bytes to the next ten times, 64 KiB by a persistent send twice, and 8 bytes to all.
void exchange() {
  std::vector<char> data(1 << 17);
  const int previous = (world_rank() + world_size() - 1) % world_size();
  for (int round = 0; round < 10; ++round) {
    ::usleep(world_rank() == 1 ? 50'000 : 0);
    MPI_Sendrecv_replace(data.data(), 250, MPI_INT, next_rank(), 0, previous, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  std::array<MPI_Request, 2> requests{};
  MPI_Send_init(data.data(), 1 << 16, MPI_BYTE, next_rank(), 0, MPI_COMM_WORLD, requests.data());
  MPI_Recv_init(&data[1 << 16], 1 << 16, MPI_BYTE, previous, 0, MPI_COMM_WORLD, &requests[1]);
  for (int round = 0; round < 2; ++round) {
    MPI_Startall(2, requests.data());
    MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE);
  }
  for (MPI_Request& request : requests) {
    MPI_Request_free(&request);
  }
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, data.data(), 1, MPI_DOUBLE, MPI_COMM_WORLD);
  MPI_Send(data.data(), 1, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
}

/// The last rank dies once. All then wait for the file `go`, and meet.
void recover() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  const auto body = [](void* /*data*/) {
    int state = 0;
    int epoch = 0;
    MPIX_Reinit_state(&state, &epoch);
    if (epoch == 0) {
      world_rank() == world_size() - 1 ? std::raise(SIGKILL) : 0;
      MPI_Barrier(MPI_COMM_WORLD);
      MPIX_Test_failure();
    }
    std::puts("recovered");
    while (::access("go", F_OK) != 0) {
      ::usleep(1000);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  };
  MPIX_Reinit(body, nullptr);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 2) {
    std::signal(SIGSEGV, [](int /*signal*/) { std::_Exit(43); });
  }
  MPI_Init(nullptr, nullptr);
  scenario::play(argc, argv,
                 {{"poll_request", poll_request},
                  {"poll_probe", poll_probe},
                  {"stop_polling", stop_polling},
                  {"straggle", straggle},
                  {"leave_region_early", leave_region_early},
                  {"stuck", [] { world_rank() == 0 ? sleep_for_long() : receive_in_vain(); }},
                  {"crash", store_to_nowhere},
                  {"overflow", [] { REQUIRE(recurse_for_ever(0) == 0); }},
                  {"call_nowhere", call_nowhere},
                  {"ruin_stack", ruin_stack},
                  {"abort", std::abort},
                  {"own_handler", crash_with_own_handler},
                  {"exchange", exchange},
                  {"barrier", [] { MPI_Barrier(MPI_COMM_WORLD); }},
                  {"recover", recover}});
  MPI_Finalize();
}
