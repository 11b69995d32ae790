// The program that test_chaos.py disturbs. Its answer passes through threads, endpoints, messages, a window,
// a file and the store, and depends on nothing but its number of rounds. It runs until its directory has a
// file named "stop".
//
// With `plain` it has no Reinit region, and each round also changes files in a way that must not be repeated.
//
//   chaos region       chaos plain       chaos serial ROUNDS
#include <sys/stat.h>

#include <array>
#include <cinttypes>
#include <fstream>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "../../system/programs/recovery.hpp"

using namespace scenario;

namespace {

using Cell = std::uint64_t;

/// So many that a stretch is a long message, which ranks of one host pass in a single copy.
constexpr int cells = 128 * 1024;
constexpr int steps_per_round = 3;
constexpr int workers = 2;
/// Each round appends so many of the cells to the file.
constexpr int samples = 32;
constexpr int sample_distance = cells / samples;
constexpr MPI_Count cell_size = sizeof(Cell);

using Record = std::array<Cell, samples>;

Cell mix(Cell left, Cell own, Cell right, Cell total) {
  const Cell value = (left + 3 * own + 5 * right + total) * 0x9e3779b97f4a7c15;
  return value ^ value >> 29;
}

/// A ring of cells. Every process has room for all, and knows those of its own stretch.
struct State {
  struct Progress {
    int rounds = 0;
    Cell digest = 0;
  };

  void start() {
    progress = {};
    std::iota(ring.begin(), ring.end(), 0);
  }

  void advance(int first, int end, Cell left, Cell right, Cell total) {
    for (int index = first; index < end; ++index) {
      left = std::exchange(ring[index], mix(left, ring[index], index + 1 < end ? ring[index + 1] : right,
                                            total + progress.digest));
    }
  }

  Cell sum(int first, int end) const {
    return std::accumulate(ring.begin() + first, ring.begin() + end, Cell{0});
  }

  Record sample() const {
    Record record{};
    for (std::size_t index = 0; index < record.size(); ++index) {
      record[index] = ring[index * sample_distance];
    }
    return record;
  }

  void end_round(const Record& record) {
    for (const Cell cell : record) {
      progress.digest = mix(progress.digest, cell, 0, 0);
    }
    ++progress.rounds;
  }

  void report() const { std::printf("%d %016" PRIx64 "\n", progress.rounds, progress.digest); }

  Progress progress;
  std::vector<Cell> ring = std::vector<Cell>(cells);
};

int border(int rank, int size) {
  return cells * rank / size;
}

/// A thread with an endpoint. Its calls return an error once a failure is known, and it then gives up.
struct Worker {
  void open_window() {
    MPI_Win_allocate(cell_size, cell_size, MPI_INFO_NULL, comm, static_cast<void*>(&ghost), &window);
  }

  /// The right ghost comes through the window, and the left one at the end of the neighbour's whole stretch.
  bool step(State& state) {
    const int rank = rank_in(comm);
    const int size = size_of(comm);
    const int first = border(rank, size);
    const int end = border(rank + 1, size);
    const int left = (rank + size - 1) % size;
    Cell total = state.sum(first, end);
    const bool is_sound =
        MPI_Win_fence(0, window) == MPI_SUCCESS &&
        MPI_Put(&state.ring[first], 1, MPI_UINT64_T, left, 0, 1, MPI_UINT64_T, window) == MPI_SUCCESS &&
        MPI_Sendrecv(&state.ring[first], end - first, MPI_UINT64_T, (rank + 1) % size, 0, received.data(),
                     cells, MPI_UINT64_T, left, 0, comm, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
        MPI_Win_fence(0, window) == MPI_SUCCESS &&
        MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_UINT64_T, MPI_SUM, comm) == MPI_SUCCESS;
    if (is_sound) {
      state.advance(first, end, received[border(left + 1, size) - border(left, size) - 1], *ghost, total);
    }
    return is_sound;
  }

  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Win window = MPI_WIN_NULL;
  Cell* ghost = nullptr;
  std::vector<Cell> received = std::vector<Cell>(cells);
};

/// A jump may leave the region at any MPIX_Test_failure, so all that owns memory lives here.
struct Job {
  void in_threads(void (*work)(Worker&, State&)) {
    std::thread([&] {
      const std::jthread other(work, std::ref(team[1]), std::ref(state));
      work(team[0], state);
    }).join();
    MPIX_Test_failure();
  }

  bool is_plain = false;
  State state;
  std::array<Worker, workers> team;
};

void check(int result) {
  MPIX_Test_failure();
  REQUIRE(result == MPI_SUCCESS);
}

/// A round that is repeated writes the same bytes again.
Record pass_through_file(MPI_File file, const State& state, int first, int end) {
  const MPI_Offset place = MPI_Offset{state.progress.rounds} * samples * cell_size;
  const int first_own = (first + sample_distance - 1) / sample_distance;
  const int own = (end + sample_distance - 1) / sample_distance - first_own;
  const Record written = state.sample();
  check(MPI_File_write_at_all(file, place + first_own * cell_size, written.data() + first_own, own,
                              MPI_UINT64_T, MPI_STATUS_IGNORE));
  check(MPI_File_sync(file));
  check(MPI_Barrier(MPI_COMM_WORLD));
  check(MPI_File_sync(file));
  Record read{};
  check(MPI_File_read_at_all(file, place, read.data(), samples, MPI_UINT64_T, MPI_STATUS_IGNORE));
  return read;
}

/// The journal gets a line from rank 0, and the last rank counts in a file by replacing it.
void update_journal_and_count(int round) {
  if (world_rank() == 0) {
    std::ofstream("journal", std::ios::app) << round << '\n';
  }
  if (world_rank() == world_size() - 1) {
    int count = 0;
    std::ifstream("count") >> count;
    std::ofstream("count.new") << count + 1;
    REQUIRE(std::rename("count.new", "count") == 0);
  }
}

void solve(void* data) {
  Job& job = *static_cast<Job*>(data);
  State& state = job.state;
  const int first = border(world_rank(), world_size());
  const int end = border(world_rank() + 1, world_size());
  const MPI_Count bytes = (end - first) * cell_size;
  int found = 0;
  state.start();
  check(MPIX_Store_get("progress", 0, &state.progress, sizeof state.progress, &found));
  check(MPIX_Store_get("ring", first * cell_size, &state.ring[first], bytes, &found));
  std::array<MPI_Comm, workers> endpoints{};
  check(MPIX_Comm_create_endpoints(MPI_COMM_WORLD, workers, MPI_INFO_NULL, endpoints.data()));
  job.team[0].comm = endpoints[0];
  job.team[1].comm = endpoints[1];
  job.in_threads([](Worker& worker, State&) { worker.open_window(); });
  MPI_File file = MPI_FILE_NULL;
  check(MPI_File_open(MPI_COMM_WORLD, "records", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
  for (int stops = 0; stops == 0;) {
    job.in_threads([](Worker& worker, State& shared) {
      for (int step = 0; step < steps_per_round && worker.step(shared); ++step) {
      }
    });
    state.end_round(pass_through_file(file, state, first, end));
    check(MPIX_Store_put("ring", first * cell_size, &state.ring[first], bytes));
    check(MPIX_Store_put("progress", 0, &state.progress, sizeof state.progress));
    check(MPIX_Store_commit(MPI_COMM_WORLD));
    job.is_plain ? update_journal_and_count(state.progress.rounds) : void(::mkdir("saved", 0700));
    stops = ::access("stop", F_OK) == 0 ? 1 : 0;
    check(MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD));
  }
  check(MPI_File_close(&file));
  job.in_threads([](Worker& worker, State&) { MPI_Win_free(&worker.window); });
}

void solve_serially(State& state, int rounds) {
  for (state.start(); state.progress.rounds < rounds; state.end_round(state.sample())) {
    for (int step = 0; step < steps_per_round; ++step) {
      state.advance(0, cells, state.ring.back(), state.ring.front(), state.sum(0, cells));
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  static Job job;
  job.is_plain = argc == 2 && std::string_view(argv[1]) == "plain";
  start(job.is_plain ? MPI_ERRORS_ARE_FATAL : MPIX_ERRORS_REINIT_SYNC);
  if (argc == 3) {
    solve_serially(job.state, std::atoi(argv[2]));
  } else if (job.is_plain) {
    solve(&job);
  } else {
    REQUIRE(MPIX_Reinit(solve, &job) == MPI_SUCCESS);
  }
  if (world_rank() == 0) {
    job.state.report();
  }
  return MPI_Finalize();
}
