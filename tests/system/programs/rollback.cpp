// The ways back to the region's entry other than MPIX_Test_failure, and the callbacks on the way. In each
// scenario rank 1 dies in the first epoch.
#include <array>
#include <atomic>
#include <cfenv>
#include <ductile/resilient.hpp>
#include <string>
#include <thread>
#include <utility>

#include "recovery.hpp"

using namespace scenario;

extern "C" void poll_for_ever();

namespace {

/// True only for the survivors in the first epoch, whose next loop or wait only a rollback can end.
bool is_stranded() {
  if (epoch() > 0) {
    check_world();
    return false;
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 1) {
    die_in_a_moment();
  }
  return true;
}

void run_asynchronously(MPIX_Reinit_function* function, void* data = nullptr) {
  start(MPIX_ERRORS_REINIT_ASYNC);
  enter(function, data);
}

void wait_in_mpi(void* /*data*/) {
  if (is_stranded()) {
    MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(!"MPI_Recv returns");
  }
}

void compute(void* /*data*/) {
  for (volatile bool is_going = is_stranded(); is_going;) {
  }
}

void sleep_in_libc(void* /*data*/) {
  for (const bool is_going = is_stranded(); is_going;) {
    ::sleep(1000);
  }
}

/// A jump from under malloc would leave its lock held or its lists torn.
void allocate(void* /*data*/) {
  static void* volatile block = nullptr;
  static std::array<void*, 64> blocks{};
  for (std::size_t turn = is_stranded() ? 1 : 0; turn > 0; ++turn) {
    block = std::exchange(blocks[turn % blocks.size()], nullptr);
    std::free(block);
    // The jump comes as the allocator returns, and would lose an address that it gave as its result.
    REQUIRE(::posix_memalign(&blocks[turn % blocks.size()], 16, turn * 97 % 9000) == 0);
  }
}

/// The signal finds the thread under a library, whose later MPI calls must still jump.
void poll_under_a_library(void* /*data*/) {
  if (is_stranded()) {
    poll_for_ever();
  }
}

void keep_the_rounding() {
  std::fesetround(FE_UPWARD);
  run_asynchronously(compute);
  REQUIRE(std::fegetround() == FE_UPWARD);
}

int comparisons = 0;

/// The failure comes while the program's own code runs under the C library. The jump waits for the sort's
/// end.
void sort(void* /*data*/) {
  if (!is_stranded()) {
    REQUIRE(!is_survivor() || comparisons != 1);
    return;
  }
  std::array<int, 3> values{};
  std::qsort(values.data(), values.size(), sizeof(int), [](const void*, const void*) {
    ++comparisons;
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
    return 0;
  });
  REQUIRE(!"qsort returns to the program");
}

struct Worker {
  std::thread thread;
  std::atomic<bool> has_seen_error{false};
  bool has_computed = false;
};

/// With a second thread, the computation is left alone and even a local call jumps.
void work_beside_a_thread(void* data) {
  Worker& worker = *static_cast<Worker*>(data);
  if (epoch() > 0) {
    REQUIRE(!is_survivor() || worker.has_computed);
    if (worker.thread.joinable()) {
      worker.thread.join();
    }
    return check_world();
  }
  if (world_rank() == 1) {
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    die();
  }
  worker.thread = std::thread([&worker] {
    REQUIRE(MPI_Sendrecv(nullptr, 0, MPI_INT, 1, 0, nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
    worker.has_seen_error = true;
    while (!is_survivor()) {
      ::usleep(1000);
    }
  });
  while (!worker.has_seen_error) {
    ::usleep(1000);
  }
  worker.has_computed = true;
  while (true) {
    world_rank();
  }
}

void use_reinit_plus_plus() {
  MPI_Init(nullptr, nullptr);
  const auto point = [](int argc, char** /*argv*/, OMPI_reinit_state_t state) {
    compute(nullptr);
    int same = 0;
    REQUIRE(OMPI_Reinit_state(&same) == MPI_SUCCESS && same == state);
    REQUIRE(state == (world_rank() == 1 ? OMPI_REINIT_RESTARTED : OMPI_REINIT_REINITED));
    return argc + 1;
  };
  REQUIRE(OMPI_Reinit(41, nullptr, point) == 42);
  say_how_it_went();
}

class OwnedComm {
 public:
  explicit OwnedComm(int& live) : live_(++live) { MPI_Comm_idup(MPI_COMM_SELF, &comm_, &request_); }
  OwnedComm(const OwnedComm&) = delete;
  OwnedComm& operator=(const OwnedComm&) = delete;

  ~OwnedComm() {
    MPI_Wait(&request_, MPI_STATUS_IGNORE);
    REQUIRE(MPI_Comm_free(&comm_) == MPI_SUCCESS);
    --live_;
  }

 private:
  int& live_;
  MPI_Comm comm_ = MPI_COMM_NULL;
  MPI_Request request_ = MPI_REQUEST_NULL;
};

/// Rank 0 is blocked and rank 2 makes only local calls.
void throw_to_roll_back() {
  MPI_Init(nullptr, nullptr);
  int live = 0;
  const int code = ductile::resilient([&] {
    REQUIRE(live == 0);
    const OwnedComm comm(live);
    for (const bool is_going = is_stranded(); is_going;) {
      world_rank() == 0 ? MPI_Barrier(MPI_COMM_WORLD) : world_size();
    }
  });
  REQUIRE(code == MPI_SUCCESS && live == 0);
  say_how_it_went();
}

std::string trail;

void note(void* letter) {
  trail += *static_cast<const char*>(letter);
}

/// Rank 2 dies within the second tool's callback, which the others then abandon.
void order_callbacks(MPI_Errhandler mode) {
  static std::array<char, 4> letters{'a', 'b', 'A', 'B'};
  start(mode);
  const auto synchronise = [](void* letter) {
    // A slow rank 0 would take both failures in one rollback.
    if (epoch() == 1 && world_rank() == 0) {
      MPI_Send(nullptr, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
    } else if (epoch() == 1 && world_rank() == 2) {
      MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      die();
    }
    REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
    note(letter);
  };
  MPIX_Reinit_add_callbacks(note, nullptr, letters.data());
  MPIX_Reinit_add_callbacks(nullptr, note, &letters[2]);
  MPIX_Reinit_add_callbacks(note, nullptr, &letters[1]);
  MPIX_Reinit_add_callbacks(nullptr, synchronise, &letters[3]);
  synchronise(&letters[3]);
  enter([](void*) {
    if (epoch() == 0) {
      MPI_Comm copy = MPI_COMM_NULL;
      int keyval = MPI_KEYVAL_INVALID;
      const auto on_delete = [](MPI_Comm comm, int, void*, void*) {
        trail += MPI_Barrier(comm) == MPIX_ERR_PROC_FAILED ? "-" : "?";
        return MPI_SUCCESS;
      };
      MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &keyval, nullptr);
      MPI_Comm_dup(MPI_COMM_WORLD, &copy);
      MPI_Comm_set_attr(copy, keyval, nullptr);
      // Nobody dies before all have the attribute.
      MPI_Barrier(MPI_COMM_WORLD);
    }
    if (is_stranded()) {
      MPI_Barrier(MPI_COMM_WORLD);
    }
  });
  REQUIRE(trail == (is_survivor() ? "Bba-AbaAB" : "B"));
}

}  // namespace

int main(int argc, char** argv) {
  static Worker worker;
  play(argc, argv,
       {{"wait", [] { run_asynchronously(wait_in_mpi); }},
        {"compute", [] { run_asynchronously(compute); }},
        {"sleep", [] { run_asynchronously(sleep_in_libc); }},
        {"allocate", [] { run_asynchronously(allocate); }},
        {"library", [] { run_asynchronously(poll_under_a_library); }},
        {"rounding", keep_the_rounding},
        {"sort", [] { run_asynchronously(sort); }},
        {"thread", [] { run_asynchronously(work_beside_a_thread, &worker); }},
        {"mistake",
         [] { run_asynchronously([](void*) { MPI_Send(nullptr, 0, MPI_INT, 99, 0, MPI_COMM_WORLD); }); }},
        {"reinit++", use_reinit_plus_plus},
        {"throw", throw_to_roll_back},
        {"sync-callbacks", [] { order_callbacks(MPIX_ERRORS_REINIT_SYNC); }},
        {"async-callbacks", [] { order_callbacks(MPIX_ERRORS_REINIT_ASYNC); }}});
  return MPI_Finalize();
}
