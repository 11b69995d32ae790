// Programs that are saved and restarted from outside. They check themselves, and work in the present
// directory: a file named "finish" tells them to end.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <numeric>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "scenario.hpp"

namespace {

using scenario::rank_in;
using scenario::size_of;
using scenario::world_rank;
using scenario::world_size;

const char* own_path = nullptr;

void start_with_threads() {
  int level = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
}

bool exists(const char* name) {
  return ::access(name, F_OK) == 0;
}

void await_file(const char* name) {
  while (!exists(name)) {
    ::usleep(1000);
  }
}

void say(const std::string& line) {
  std::puts(line.c_str());
  std::fflush(stdout);
}

bool all_see_finish(MPI_Comm comm) {
  int sees = exists("finish") ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &sees, 1, MPI_INT, MPI_LAND, comm);
  return sees != 0;
}

/// Has a large transfer, a collective and wildcard receives under way at once.
void exchange(MPI_Comm comm, int step) {
  constexpr int burst = 20;
  const int rank = rank_in(comm);
  const int size = size_of(comm);
  const int left = (rank + size - 1) % size;
  std::vector<int> sent(100'000, step + rank);
  std::vector<int> received(sent.size());
  std::array<int, burst> in_order{};
  std::array<MPI_Request, burst + 3> requests{};
  int sum = step;
  MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm, &requests[burst]);
  for (int index = 0; index < burst; ++index) {
    MPI_Irecv(&in_order[index], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[index]);
  }
  for (int index = 0; index < burst; ++index) {
    const int value = step + index;
    MPI_Send(&value, 1, MPI_INT, (rank + 1) % size, index % 3, comm);
  }
  const auto count = static_cast<int>(sent.size());
  MPI_Isend(sent.data(), count, MPI_INT, (rank + 1) % size, 7, comm, &requests[burst + 1]);
  MPI_Irecv(received.data(), count, MPI_INT, left, 7, comm, &requests[burst + 2]);
  MPI_Waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  for (int index = 0; index < burst; ++index) {
    REQUIRE(in_order[index] == step + index);
  }
  REQUIRE(sum == step * size && std::count(received.begin(), received.end(), step + left) == count);
}

/// Rank 0 writes the number of each step into the file "log".
void traffic() {
  start_with_threads();
  std::array<MPI_Comm, 2> endpoints{};
  MPIX_Comm_create_endpoints(MPI_COMM_WORLD, 2, MPI_INFO_NULL, endpoints.data());
  MPI_Request never = MPI_REQUEST_NULL;
  MPI_Irecv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 99, MPI_COMM_WORLD, &never);
  std::FILE* log = world_rank() == 0 ? std::fopen("log", "w") : nullptr;
  const auto work = [](MPI_Comm comm, std::FILE* steps) {
    double time = 0;
    for (int step = 0; !all_see_finish(comm); ++step) {
      exchange(comm, step);
      REQUIRE(std::exchange(time, MPI_Wtime()) <= MPI_Wtime());
      if (steps != nullptr) {
        std::fprintf(steps, "%d\n", step);
        std::fflush(steps);
      }
      ::usleep(500);
    }
  };
  std::thread second(work, endpoints[1], nullptr);
  work(endpoints[0], log);
  second.join();
  MPI_Status status;
  int was_cancelled = 0;
  MPI_Cancel(&never);
  MPI_Wait(&never, &status);
  MPI_Test_cancelled(&status, &was_cancelled);
  REQUIRE(was_cancelled != 0);
  MPI_Finalize();
  say("done");
}

/// Rank 0 stays outside MPI, and the others wait for it inside.
void idle() {
  MPI_Init(nullptr, nullptr);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    say("ready");
    await_file("finish");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();
  say("done");
}

bool checkpoint() {
  int restarted = -1;
  REQUIRE(MPIX_Checkpoint(&restarted) == MPI_SUCCESS && (restarted == 0 || restarted == 1));
  return restarted == 1;
}

/// Ends after each checkpoint, with the number of restarts so far as its status.
void chain() {
  MPI_Init(nullptr, nullptr);
  double time = 0;
  for (int restarts = 0; !all_see_finish(MPI_COMM_WORLD); ++restarts) {
    exchange(MPI_COMM_WORLD, restarts);
    if (world_rank() == restarts % world_size() && !checkpoint()) {
      MPI_Abort(MPI_COMM_WORLD, 10 + restarts);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    REQUIRE(std::exchange(time, MPI_Wtime()) < MPI_Wtime());
  }
  MPI_Finalize();
}

/// Rank 0 ends the job after a checkpoint, and all go on in the restarted one.
void stop_and_go_on(MPI_Comm comm) {
  MPI_Barrier(comm);
  if (rank_in(comm) == 0 && !checkpoint()) {
    MPI_Abort(comm, 10);
  }
  MPI_Barrier(comm);
}

void check_window(MPI_Comm comm) {
  int* own = nullptr;
  int* first = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Aint size = 0;
  int unit = 0;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, comm, &own, &window);
  MPI_Win_shared_query(window, 0, &size, &unit, &first);
  *own = 0;
  MPI_Win_lock_all(0, window);
  const int one = 1;
  for (int life = 1; life <= 2; ++life) {
    stop_and_go_on(comm);
    MPI_Accumulate(&one, 1, MPI_INT, 0, 0, 1, MPI_INT, MPI_SUM, window);
    MPI_Win_flush(0, window);
    MPI_Barrier(comm);
    MPI_Win_sync(window);
    REQUIRE(*first == life * size_of(comm));
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
}

/// Parents and a spawned child share a window, the store and a dictionary across two restarts.
void extensions() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm others = MPI_COMM_NULL;
  MPI_Comm_get_parent(&others);
  const bool is_child = others != MPI_COMM_NULL;
  if (!is_child) {
    std::array<char*, 2> arguments{const_cast<char*>("extensions"), nullptr};
    MPI_Comm_spawn(own_path, arguments.data(), 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &others,
                   MPI_ERRCODES_IGNORE);
  }
  MPI_Comm all = MPI_COMM_NULL;
  MPI_Intercomm_merge(others, is_child ? 1 : 0, &all);
  const int rank = rank_in(all);
  MPIX_Store_put("committed", rank * sizeof rank, &rank, sizeof rank);
  MPIX_Store_commit(all);
  MPIX_Store_put("drafted", rank * sizeof rank, &rank, sizeof rank);
  MPI_Request request = MPI_REQUEST_NULL;
  MPIX_Dict_icreate("notes", MPI_INFO_NULL, &request);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  MPI_Info found = MPI_INFO_NULL;
  MPI_Request lookup = MPI_REQUEST_NULL;
  MPIX_Dict_ilookup("notes", "late", MPI_INFO_NULL, &found, &lookup);

  check_window(all);

  MPIX_Store_commit(all);
  for (const char* name : {"committed", "drafted"}) {
    std::array<int, 3> ranks{};
    int is_there = 0;
    MPIX_Store_get(name, 0, ranks.data(), sizeof ranks, &is_there);
    REQUIRE(is_there != 0 && ranks == (std::array{0, 1, 2}));
  }
  if (is_child) {
    MPI_Info entries = MPI_INFO_NULL;
    MPI_Info_create(&entries);
    MPI_Info_set(entries, "late", "news");
    MPIX_Dict_ipublish("notes", entries, MPI_INFO_NULL, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  REQUIRE(MPI_Wait(&lookup, MPI_STATUS_IGNORE) == MPI_SUCCESS && found != MPI_INFO_NULL);
  MPI_Finalize();
  say("done");
}

/// Saves a job that has a session and never calls MPI_Init.
void session() {
  MPI_Session own = MPI_SESSION_NULL;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &own);
  MPI_Comm comm = MPI_COMM_NULL;
  MPIX_Comm_create_from_pset(own, "ductile://job", "saved", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
  stop_and_go_on(comm);
  exchange(comm, 1);
  MPI_Comm_free(&comm);
  MPI_Session_finalize(&own);
  say("done");
}

void resilient_loop(void* /*data*/) {
  int state = 0;
  int epoch = 0;
  int mark = 42;
  int is_there = 0;
  MPIX_Reinit_state(&state, &epoch);
  if (epoch == 0) {
    MPIX_Store_put("mark", 0, &mark, sizeof mark);
    MPIX_Store_commit(MPI_COMM_WORLD);
  }
  mark = 0;
  REQUIRE(MPIX_Store_get("mark", 0, &mark, sizeof mark, &is_there) == MPI_SUCCESS && mark == 42);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    say("epoch " + std::to_string(epoch) + ", size " + std::to_string(world_size()));
  }
  while (!all_see_finish(MPI_COMM_WORLD)) {
    ::usleep(1000);
    MPIX_Test_failure();
  }
}

void resilient() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  MPIX_Reinit(resilient_loop, nullptr);
  MPI_Finalize();
}

int* held_message = nullptr;

void hold_sender(int /*signal*/) {
  say("held");
  await_file("go");
  ::mprotect(held_message, 4096, PROT_READ);
}

/// A thread of rank 0 faults on its message while the library copies that, and stays there until "go".
void mid_send() {
  start_with_threads();
  constexpr int count = 100;
  std::array<int, count> expected{};
  std::iota(expected.begin(), expected.end(), 1);
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    held_message = static_cast<int*>(::mmap(nullptr, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::copy(expected.begin(), expected.end(), held_message);
    ::mprotect(held_message, 4096, PROT_NONE);
    std::signal(SIGSEGV, hold_sender);
    std::thread([] { MPI_Send(held_message, count, MPI_INT, 1, 0, MPI_COMM_WORLD); }).join();
    MPI_Send(nullptr, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
  } else {
    await_file("finish");
    std::array<int, count> received{};
    MPI_Status status;
    MPI_Recv(received.data(), count, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    REQUIRE(status.MPI_TAG == 0 && received == expected);
    MPI_Recv(received.data(), count, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    REQUIRE(status.MPI_TAG == 1);
    say("received once");
  }
  MPI_Finalize();
}

void note_event(MPI_T_event_instance event, MPI_T_event_registration /*own*/, MPI_T_cb_safety /*safety*/,
                void* numbers) {
  MPI_T_event_read(event, 0, &static_cast<std::vector<int>*>(numbers)->emplace_back());
}

void listen_for(const char* event, std::vector<int>& numbers) {
  int index = 0;
  MPI_T_event_registration registration = nullptr;
  MPI_T_event_get_index(event, &index);
  MPI_T_event_handle_alloc(index, nullptr, MPI_INFO_NULL, &registration);
  REQUIRE(MPI_T_event_register_callback(registration, MPI_T_CB_REQUIRE_NONE, MPI_INFO_NULL, &numbers,
                                        note_event) == MPI_SUCCESS);
}

/// Of three checkpoints, one is committed, one fails, and the job is restarted from the last.
void with_tool() {
  int level = 0;
  std::vector<int> checkpoints;
  std::vector<int> restarts;
  MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
  listen_for("ductile_checkpoint", checkpoints);
  listen_for("ductile_restart", restarts);
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  if (world_rank() == 0) {
    REQUIRE(!checkpoint());
    const int socket = ::socket(AF_UNIX, SOCK_STREAM, 0);
    int restarted = 0;
    REQUIRE(MPIX_Checkpoint(&restarted) != MPI_SUCCESS);
    ::close(socket);
  }
  stop_and_go_on(MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  REQUIRE(checkpoints == std::vector{1} && restarts == std::vector{2});
  MPI_Finalize();
  say("done");
}

void with_socket() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  const int socket = world_rank() == 1 ? ::socket(AF_UNIX, SOCK_STREAM, 0) : -1;
  MPI_Barrier(MPI_COMM_WORLD);
  int restarted = 0;
  REQUIRE(MPIX_Checkpoint(&restarted) != MPI_SUCCESS);
  exchange(MPI_COMM_WORLD, 1);
  ::close(socket);
  MPI_Barrier(MPI_COMM_WORLD);
  REQUIRE(!checkpoint());
  MPI_Finalize();
}

void one_exits() {
  MPI_Init(nullptr, nullptr);
  const int rank = world_rank();
  MPI_Finalize();
  if (rank == 0) {
    await_file("finish");
  }
}

}  // namespace

int main(int argc, char** argv) {
  own_path = argv[0];
  return scenario::play(argc, argv,
                        {{"traffic", traffic},
                         {"idle", idle},
                         {"chain", chain},
                         {"extensions", extensions},
                         {"session", session},
                         {"resilient", resilient},
                         {"mid_send", mid_send},
                         {"with_tool", with_tool},
                         {"with_socket", with_socket},
                         {"one_exits", one_exits}});
}
