// A tool that listens for what happens to the job. Each rank prints the events that it has heard.
#include <array>
#include <string>

#include "sets.hpp"

using namespace scenario;

namespace {

struct Listener {
  explicit Listener(const char* event_name) : name(event_name) {
    int index = 0;
    REQUIRE(MPI_T_event_get_index(name, &index) == MPI_SUCCESS);
    REQUIRE(MPI_T_event_handle_alloc(index, nullptr, MPI_INFO_NULL, &registration) == MPI_SUCCESS);
    MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_THREAD_SAFE, MPI_INFO_NULL, this, on_event);
    MPI_T_source_get_timestamp(0, &since);
  }

  /// Frees the registration, so each listener gets at most one event.
  static void on_event(MPI_T_event_instance event, MPI_T_event_registration own, MPI_T_cb_safety /*safety*/,
                       void* data) {
    Listener& listener = *static_cast<Listener*>(data);
    std::array<int, 2> values{-1, -1};
    int first = 0;
    MPI_Count time = 0;
    REQUIRE(MPI_T_event_copy(event, values.data()) == MPI_SUCCESS);
    REQUIRE(MPI_T_event_read(event, 0, &first) == MPI_SUCCESS && first == values[0]);
    REQUIRE(MPI_T_event_get_timestamp(event, &time) == MPI_SUCCESS && time >= listener.since);
    REQUIRE(MPI_T_event_handle_free(own, data, print_on_free) == MPI_SUCCESS);
    listener.heard = std::to_string(values[0]) + " " + std::to_string(values[1]);
  }

  static void print_on_free(MPI_T_event_registration /*own*/, MPI_T_cb_safety /*safety*/, void* data) {
    const Listener& listener = *static_cast<Listener*>(data);
    std::printf("%s %s\n", listener.name, listener.heard.c_str());
  }

  const char* name;
  MPI_T_event_registration registration = nullptr;
  MPI_Count since = 0;
  std::string heard;
};

void go_on() {
  start(MPI_ERRORS_RETURN);
  if (world_rank() == 0) {
    MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  }
  const int code = MPI_Recv(nullptr, 0, MPI_INT, 1 - world_rank(), 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  world_rank() == 1 ? die() : REQUIRE(code == MPIX_ERR_PROC_FAILED);
}

void lose_the_second_once(void* /*data*/) {
  if (epoch() == 0 && world_rank() == 1) {
    die();
  }
  check_world();
}

/// The controller tells of a change before it answers any later question.
void shrink_the_job() {
  start(MPI_ERRORS_RETURN);
  // Only a process that has started MPI hears anything.
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    REQUIRE(operate(MPIX_PSETOP_SHRINK, job, {{"mpi_num_procs_sub", "1"}}).code == MPI_SUCCESS);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (MPI_Comm comm = comm_from(job); comm != MPI_COMM_NULL) {
    MPI_Comm_free(&comm);
  }
  MPI_Session_finalize(&session());
}

}  // namespace

int main(int argc, char** argv) {
  int provided = 0;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &provided);
  Listener failure("ductile_failure");
  Listener rollback("ductile_rollback");
  Listener resize("ductile_resize");
  play(argc, argv,
       {{"go-on", go_on}, {"shrink", shrink_the_job}, {"roll-back", [] {
                                                         start(), MPIX_Reinit(lose_the_second_once, nullptr);
                                                       }}});
  MPI_Finalize();
  return MPI_T_finalize();
}
