// The solver that tests/soak disturbs. It runs until its directory has a file named "stop", and then prints
// its number of steps and a checksum, which depends on nothing else.
//
//   solver sync|async|elastic       solver serial STEPS
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>
#include <cinttypes>
#include <numeric>
#include <vector>

#include "recovery.hpp"

using namespace scenario;

namespace {

using Cell = std::uint64_t;

constexpr int cells = 48 * 1024;
constexpr int steps_between_saves = 4;

Cell scramble(Cell value) {
  value = (value ^ value >> 31) * 0x9e3779b97f4a7c15;
  return value ^ value >> 29;
}

bool is_told_to_stop() {
  return ::access("stop", F_OK) == 0;
}

/// The points at which a rank kills itself if the file "aim" exists. Each epoch has at most one.
enum class FaultPoint {
  small_message,
  large_transfer,
  collective,
  put,
  commit,
  callback,
  start,
  all_at_once,
  count
};

bool injects_faults = false;

bool is_chosen(FaultPoint fault_point) {
  const Cell draw = scramble(epoch() + 1);
  const bool is_victim = fault_point == FaultPoint::all_at_once ||
                         (draw >> 32) % world_size() == static_cast<Cell>(world_rank());
  return injects_faults &&
         draw % (2 * static_cast<Cell>(FaultPoint::count)) == static_cast<Cell>(fault_point) && is_victim &&
         epoch() > 0 && !is_told_to_stop();
}

/// Whoever reads these bytes dies half-way through them.
const char* deadly_bytes(std::size_t size) {
  constexpr std::size_t half = 1 << 20;
  auto* pages = static_cast<char*>(::mmap(nullptr, 2 * half, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  ::mprotect(pages, half, PROT_READ);
  std::signal(SIGSEGV, [](int) { die(); });
  return pages + half - size / 2;
}

void add_or_die(void* in, void* inout, int* count, MPI_Datatype* /*type*/) {
  if (is_chosen(FaultPoint::collective)) {
    die();
  }
  for (int index = 0; index < *count; ++index) {
    static_cast<Cell*>(inout)[index] += static_cast<Cell*>(in)[index];
  }
}

/// A ring of cells, of which each rank has a stretch between two ghosts. A jump may leave it at any point, so
/// its memory never moves.
class Ring {
 public:
  void take_place_in(MPI_Comm comm) {
    comm_ = comm;
    MPI_Comm_rank(comm, &rank_);
    MPI_Comm_size(comm, &size_);
    first_ = cells * rank_ / size_;
    count_ = cells * (rank_ + 1) / size_ - first_;
    int found = 0;
    step_ = 0;
    std::iota(&now_[1], &now_[count_ + 1], first_);
    MPIX_Store_get("step", 0, &step_, sizeof step_, &found);
    MPIX_Store_get("cells", first_ * cell_size, &now_[1], count_ * cell_size, &found);
  }

  void save() {
    const void* data =
        is_chosen(FaultPoint::put) ? static_cast<const void*>(deadly_bytes(count_ * cell_size)) : &now_[1];
    MPIX_Store_put("cells", first_ * cell_size, data, count_ * cell_size);
    MPIX_Store_put("step", 0, &step_, sizeof step_);
    if (is_chosen(FaultPoint::commit)) {
      std::signal(SIGALRM, [](int) { die(); });
      ::ualarm(1 + scramble(step_) % 100, 0);
    }
    if (MPIX_Store_commit(comm_) == MPI_SUCCESS && rank_ == 0) {
      ::mkdir("saved", 0700);
    }
  }

  /// Takes one step, and returns whether to go on.
  bool advance(MPI_Op sum) {
    exchange();
    // The total feeds back into every cell, so one wrong message spoils the answer.
    std::array<Cell, 2> total{std::accumulate(&now_[1], &now_[count_ + 1], Cell{0}),
                              is_told_to_stop() ? 1U : 0U};
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, total.data(), 2, MPI_UINT64_T, sum, comm_, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPIX_Test_failure();
    checksum_ = total[0];
    for (int index = 1; index <= count_; ++index) {
      other_[index] = scramble(now_[index - 1] + 3 * now_[index] + 5 * now_[index + 1] + checksum_);
    }
    now_.swap(other_);
    ++step_;
    return total[1] == 0;
  }

  int step() const { return step_; }

  void report() const {
    if (rank_ == 0) {
      std::printf("%d %016" PRIx64 "\n", step_, checksum_);
    }
  }

 private:
  static constexpr MPI_Count cell_size = sizeof(Cell);

  /// One ghost comes in a small message, and the other at the end of the neighbour's whole stretch.
  void exchange() {
    const int left = (rank_ + size_ - 1) % size_;
    const int right = (rank_ + 1) % size_;
    const int edge = std::min(count_, 64);
    const void* small = is_chosen(FaultPoint::small_message)
                            ? static_cast<const void*>(deadly_bytes(edge * cell_size))
                            : &now_[1];
    MPI_Sendrecv(small, edge, MPI_UINT64_T, left, 0, other_.data(), cells, MPI_UINT64_T, right, 0, comm_,
                 MPI_STATUS_IGNORE);
    now_[count_ + 1] = other_[0];
    const void* large = is_chosen(FaultPoint::large_transfer)
                            ? static_cast<const void*>(deadly_bytes(count_ * cell_size))
                            : &now_[1];
    MPI_Sendrecv(large, count_, MPI_UINT64_T, right, 1, other_.data(), cells, MPI_UINT64_T, left, 1, comm_,
                 MPI_STATUS_IGNORE);
    now_[0] = other_[cells * (left + 1) / size_ - cells * left / size_ - 1];
  }

  MPI_Comm comm_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 1;
  int first_ = 0;
  int count_ = 0;
  int step_ = 0;
  Cell checksum_ = 0;
  std::vector<Cell> now_ = std::vector<Cell>(cells + 2);
  std::vector<Cell> other_ = std::vector<Cell>(cells + 2);
};

struct Work {
  Ring ring;
  MPI_Op sum = MPI_OP_NULL;
};

void announce_start() {
  ::mkdir("started", 0700);
}

/// Ranks also wait for each other on communicators that may lose nobody, and as endpoints.
void meet_aside(MPI_Comm half, const std::array<MPI_Comm, 2>& endpoints) {
  std::array<MPI_Request, 3> requests{MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
  MPI_Ibarrier(half, requests.data());
  MPI_Ibarrier(endpoints[0], &requests[1]);
  MPI_Ibarrier(endpoints[1], &requests[2]);
  MPI_Waitall(3, requests.data(), MPI_STATUSES_IGNORE);
}

void solve_in_region(void* data) {
  auto& [ring, sum] = *static_cast<Work*>(data);
  MPI_Comm half = MPI_COMM_NULL;
  std::array<MPI_Comm, 2> endpoints{MPI_COMM_NULL, MPI_COMM_NULL};
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, 0, &half);
  MPIX_Comm_create_endpoints(MPI_COMM_WORLD, 2, MPI_INFO_NULL, endpoints.data());
  ring.take_place_in(MPI_COMM_WORLD);
  announce_start();
  while (ring.advance(sum)) {
    meet_aside(half, endpoints);
    if (ring.step() % steps_between_saves == 0) {
      ring.save();
      if (is_chosen(FaultPoint::all_at_once)) {
        die();
      }
    }
  }
  // Once, as the others leave the region.
  if (injects_faults && world_rank() == 0 && ::mkdir("left", 0700) == 0) {
    die_in_a_moment();
  }
}

void synchronise_tool(void* /*data*/) {
  if (is_chosen(FaultPoint::callback)) {
    die();
  }
  MPI_Barrier(MPI_COMM_WORLD);
}

void survive(Work& work, MPI_Errhandler mode) {
  injects_faults = ::access("aim", F_OK) == 0;
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, mode);
  MPIX_Reinit_add_callbacks(nullptr, synchronise_tool, nullptr);
  synchronise_tool(nullptr);
  if (is_chosen(FaultPoint::start)) {
    die();
  }
  REQUIRE(MPIX_Reinit(solve_in_region, &work) == MPI_SUCCESS);
  work.ring.report();
}

void follow_the_job(Work& work) {
  MPI_Session session = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
  for (bool goes_on = true; goes_on;) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPIX_Comm_create_from_pset(session, "ductile://job", "solver", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                               &comm);
    if (comm == MPI_COMM_NULL) {
      break;
    }
    work.ring.take_place_in(comm);
    announce_start();
    for (int has_changed = 0; goes_on && has_changed == 0;) {
      goes_on = work.ring.advance(work.sum);
      MPIX_Comm_pset_changed(comm, &has_changed);
    }
    goes_on ? work.ring.save() : work.ring.report();
    MPI_Comm_free(&comm);
  }
  MPI_Session_finalize(&session);
}

}  // namespace

int main(int argc, char** argv) {
  static Work work;
  MPI_Init(nullptr, nullptr);
  MPI_Op_create(add_or_die, 1, &work.sum);
  if (argc == 3) {
    work.ring.take_place_in(MPI_COMM_WORLD);
    for (int left = std::atoi(argv[2]); left > 0; --left) {
      work.ring.advance(MPI_SUM);
    }
    work.ring.report();
  } else {
    play(argc, argv,
         {{"sync", [] { survive(work, MPIX_ERRORS_REINIT_SYNC); }},
          {"async", [] { survive(work, MPIX_ERRORS_REINIT_ASYNC); }},
          {"elastic", [] { follow_the_job(work); }}});
  }
  return MPI_Finalize();
}
