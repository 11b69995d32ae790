// Doubles the job and halves it again. Times are in milliseconds. Each of these needs a job of its own.

#include <mpi.h>

#include "footprint.hpp"
#include "measure.hpp"
#include "spawning.hpp"

namespace ductile::bench {
namespace {

/// From the call of MPI_Comm_spawn to the first allreduce of the merged communicator.
void spawn_and_merge(const Request& request) {
  limit_patience();
  MPI_Comm both = parents();
  const bool is_child = both != MPI_COMM_NULL;
  double start = 0;
  if (!is_child) {
    MPI_Barrier(MPI_COMM_WORLD);
    start = seconds_now();
    both = spawn(request, world_size(), MPI_COMM_WORLD);
  }
  MPI_Comm merged = MPI_COMM_NULL;
  MPI_Intercomm_merge(both, is_child ? 1 : 0, &merged);
  const double end = time_of_first_sum(merged, 2 * world_size());
  MPI_Comm_free(&merged);
  MPI_Comm_disconnect(&both);
  if (is_child) {
    leave_quietly();
  }
  report(request, (end - start) * 1000);
}

#if defined(MPIX_ERRORS_REINIT_SYNC)

constexpr const char* job_set = "ductile://job";

/// A process's part in a job that follows ductile://job. Rank 0 asks for the changes.
class ElasticJob {
 public:
  struct Times {
    /// From the request to the first allreduce.
    double total;
    /// The old ranks' time in the request, and from hearing of the change to that allreduce.
    double pause;
  };

  ElasticJob() { MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session_); }
  ElasticJob(const ElasticJob&) = delete;
  ElasticJob& operator=(const ElasticJob&) = delete;
  ~ElasticJob() { MPI_Session_finalize(&session_); }

  MPI_Comm comm() const { return comm_; }

  /// A newcomer sleeps for that long, stays for one turn, and exits.
  void begin(int newcomer_milliseconds) {
    MPI_Info facts = MPI_INFO_NULL;
    MPI_Session_get_pset_info(session_, "mpi://WORLD", &facts);
    std::array<char, 8> is_new{};
    int size = is_new.size();
    int found = 0;
    MPI_Info_get_string(facts, "mpi_dynamic", &size, is_new.data(), &found);
    MPI_Info_free(&facts);
    if (std::string_view(is_new.data()) != "True") {
      return join();
    }
    usleep(newcomer_milliseconds * 1000);
    join();
    time_of_first_sum(comm_, 2 * world_size());
    wait_for_change();
    join();
    expect(comm_ == MPI_COMM_NULL, "to be let go");
    MPI_Session_finalize(&session_);
    leave_quietly();
  }

  Times grow() { return change(MPIX_PSETOP_GROW, "mpi_num_procs_add", 2 * world_size()); }
  Times shrink() { return change(MPIX_PSETOP_SHRINK, "mpi_num_procs_sub", world_size()); }

  /// Makes a set of all processes.
  void copy_set() {
    int op = MPIX_PSETOP_UNION;
    MPI_Request request = MPI_REQUEST_NULL;
    MPIX_Session_ipsetop(session_, job_set, &op, MPI_INFO_NULL, outputs_.data(), room, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }

 private:
  static constexpr int room = 256;

  void join() {
    MPIX_Comm_create_from_pset(session_, job_set, "bench", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm_);
  }

  /// Returns the time at which the last poll for the change began.
  double wait_for_change() {
    double looked = 0;
    for (int changed = 0; changed == 0;) {
      looked = seconds_now();
      MPIX_Comm_pset_changed(comm_, &changed);
    }
    MPI_Comm_free(&comm_);
    return looked;
  }

  Times change(int op, const char* key, int new_size) {
    MPI_Info info = MPI_INFO_NULL;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, std::to_string(world_size()).c_str());
    MPI_Request request = MPI_REQUEST_NULL;
    const double asked = seconds_now();
    if (world_rank() == 0) {
      MPIX_Session_ipsetop(session_, job_set, &op, info, outputs_.data(), room, &request);
    }
    const double asking = seconds_now() - asked;
    const double heard = wait_for_change();
    join();
    const double end = time_of_first_sum(comm_, new_size);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Info_free(&info);
    return {(end - asked) * 1000, (asking + end - heard) * 1000};
  }

  MPI_Session session_ = MPI_SESSION_NULL;
  MPI_Comm comm_ = MPI_COMM_NULL;
  std::array<char, room> outputs_{};
};

void report_cycles(const Request& request, int newcomer_milliseconds,
                   double (*choose)(ElasticJob::Times grown, ElasticJob::Times shrunk)) {
  constexpr int cycles = 5;
  ElasticJob job;
  job.begin(newcomer_milliseconds);
  for (int cycle = 0; cycle < cycles; ++cycle) {
    // The last leavers get time to exit.
    usleep(20000);
    MPI_Barrier(MPI_COMM_WORLD);
    const ElasticJob::Times grown = job.grow();
    report(request, choose(grown, job.shrink()));
  }
}

void grow(const Request& request) {
  report_cycles(request, 0, [](auto grown, auto /*shrunk*/) { return grown.total; });
}

/// `grow-pause:MILLISECONDS` has newcomers that take so much longer to start.
void grow_pause(const Request& request) {
  report_cycles(request, request.numbers.at(0), [](auto grown, auto /*shrunk*/) { return grown.pause; });
}

void shrink(const Request& request) {
  report_cycles(request, 0, [](auto /*grown*/, auto shrunk) { return shrunk.total; });
}

void pset_changed(const Request& request) {
  ElasticJob job;
  job.begin(0);
  int changed = 0;
  report_times(request, 1, [&](long times) {
    for (long time = 0; time < times; ++time) {
      MPIX_Comm_pset_changed(job.comm(), &changed);
    }
  });
  expect(changed == 0, "no change");
}

/// Leavers take room in the arena until it is renewed, which happens at least once in so many cycles.
Footprint lowest_footprint(ElasticJob& job) {
  constexpr int cycles = 24;
  Footprint lowest;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    job.grow();
    job.shrink();
    const Footprint now = Footprint::now();
    // The first few are a warm-up.
    lowest = cycle < 4 || now.bytes < lowest.bytes ? now : lowest;
  }
  return lowest;
}

/// `resize-rise:COUNT` is the rise of the footprint over so many resizes.
void resize_rise(const Request& request) {
  ElasticJob job;
  job.begin(0);
  const Footprint before = lowest_footprint(job);
  for (int resizes = 0; resizes < request.numbers.at(0); resizes += 2) {
    job.grow();
    job.shrink();
  }
  report_rise(request, before, lowest_footprint(job));
}

/// `set-bytes:COUNT` is what each of so many sets of all processes adds to the footprint.
void set_bytes(const Request& request) {
  ElasticJob job;
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    job.copy_set();
    const Footprint before = Footprint::now();
    for (int set = 0; set < request.numbers.at(0); ++set) {
      job.copy_set();
    }
    report(request, (Footprint::now().bytes - before.bytes) / request.numbers.at(0));
  }
}

#endif

}  // namespace

Catalogue resizing_measurements() {
#if defined(MPIX_ERRORS_REINIT_SYNC)
  return {{"grow", grow},          {"spawn-and-merge", spawn_and_merge}, {"grow-pause", grow_pause},
          {"shrink", shrink},      {"pset-changed", pset_changed},       {"resize-rise", resize_rise},
          {"set-bytes", set_bytes}};
#else
  return {{"grow", spawn_and_merge}};
#endif
}

}  // namespace ductile::bench
