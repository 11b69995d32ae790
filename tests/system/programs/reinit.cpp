// Ranks that kill themselves inside a Reinit region. Each rank prints how it came through.
#include <dirent.h>
#include <sched.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <thread>
#include <vector>

#include "recovery.hpp"

using namespace scenario;

namespace {

/// Each survivor blocks in another way, on a communicator that loses nobody and whose errors are fatal.
int block(MPI_Comm survivors, std::vector<char>& data) {
  MPI_Request request = MPI_REQUEST_NULL;
  const int length = static_cast<int>(data.size());
  switch (world_rank()) {
    case 1:
      return MPI_Recv(data.data(), length, MPI_CHAR, MPI_ANY_SOURCE, 1, survivors, MPI_STATUS_IGNORE);
    case 2:
      return MPI_Send(data.data(), length, MPI_CHAR, 0, 2, survivors);
    case 3:
      return MPI_Probe(MPI_ANY_SOURCE, 3, survivors, MPI_STATUS_IGNORE);
    case 4:
      return MPI_Barrier(survivors);
    default:
      const int code = MPI_Ibcast(data.data(), length, MPI_CHAR, 0, survivors, &request);
      return code != MPI_SUCCESS ? code : MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
  }
}

void every_call_fails(void* data) {
  if (epoch() > 0) {
    return check_world();
  }
  MPI_Request complete = MPI_REQUEST_NULL;
  MPI_Isend(nullptr, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD, &complete);
  MPI_Comm survivors = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() == 0 ? MPI_UNDEFINED : 0, 0, &survivors);
  if (world_rank() != 0) {
    MPI_Comm_set_errhandler(survivors, MPI_ERRORS_ARE_FATAL);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == 0) {
    die_in_a_moment();
  }
  int flag = 0;
  REQUIRE(block(survivors, *static_cast<std::vector<char>*>(data)) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Send(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_SELF) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Iprobe(0, 0, survivors, &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Test(&complete, &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Barrier(MPI_COMM_SELF) == MPIX_ERR_PROC_FAILED);
  MPI_Request never_started = MPI_REQUEST_NULL;
  REQUIRE(MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &never_started) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Wait(&never_started, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Waitall(1, &never_started, MPI_STATUSES_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Waitany(1, &never_started, &flag, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  MPIX_Test_failure();
  REQUIRE(!"MPIX_Test_failure returns");
}

struct OldEpochObjects {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Datatype pair = MPI_DATATYPE_NULL;
  int keyval = MPI_KEYVAL_INVALID;
  int deletions = 0;
  int inbox = 0;

  void acquire() {
    const auto count_deletion = [](MPI_Comm, int, void* counter, void*) {
      return ++*static_cast<int*>(counter), 0;
    };
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, count_deletion, &keyval, nullptr);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, keyval, &deletions);
    MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &deletions);
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Irecv(&inbox, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
    MPI_Send(&inbox, 1, MPI_INT, 0, 2, MPI_COMM_WORLD);
  }

  void check_what_is_left() {
    int answer = 0;
    void* value = nullptr;
    REQUIRE(deletions == 1);
    REQUIRE(MPI_Comm_size(comm, &answer) == MPI_ERR_COMM);
    REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_ERR_REQUEST);
    REQUIRE(MPI_Type_size(pair, &answer) == MPI_SUCCESS && answer == 2 * sizeof(int));
    REQUIRE(MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &answer) == MPI_SUCCESS && answer == 1);
    REQUIRE(MPI_Iprobe(MPI_ANY_SOURCE, 2, MPI_COMM_WORLD, &answer, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
            !answer);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
  }
};

/// The survivors have returned from the function by the time that the failure comes.
void the_old_epoch_is_gone(void* data) {
  auto& objects = *static_cast<OldEpochObjects*>(data);
  if (epoch() == 0) {
    objects.acquire();
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 1) {
      die_in_a_moment();
    }
    return;
  }
  check_world();
  if (is_survivor()) {
    objects.check_what_is_left();
  }
  int value = 7;
  MPI_Sendrecv_replace(&value, 1, MPI_INT, world_rank(), 1, world_rank(), 1, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE);
  REQUIRE(value == 7 && objects.inbox == 0);
}

/// Rank 1 dies once rank 0 has said that it is ready.
void die_when_told() {
  MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  die_in_a_moment();
}

/// The thread is slow to wake, while the caller of MPIX_Reinit rolls back at once.
void another_thread_is_blocked(void* data) {
  auto& worker = *static_cast<std::thread*>(data);
  if (epoch() > 0) {
    if (worker.joinable()) {
      worker.join();
    }
    return check_world();
  }
  if (world_rank() == 1) {
    die_when_told();
  }
  worker = std::thread([] {
    const sched_param none{};
    ::sched_setscheduler(0, SCHED_IDLE, &none);
    REQUIRE(MPI_Sendrecv(nullptr, 0, MPI_INT, 1, 0, nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  });
  while (true) {
    MPIX_Test_failure();
  }
}

/// A callback learns of the failure, and a matched message is asked for twice after it.
void the_failure_comes_in_a_callback(void* /*data*/) {
  if (epoch() > 0) {
    return check_world();
  }
  MPI_Comm copy = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  if (world_rank() == 1) {
    die_when_told();
  }
  MPI_Message message = MPI_MESSAGE_NULL;
  MPI_Send(nullptr, 0, MPI_INT, 0, 0, copy);
  MPI_Mprobe(0, 0, copy, &message, MPI_STATUS_IGNORE);
  const auto await_failure = [](MPI_Comm, int, void*, void*) {
    MPI_Sendrecv(nullptr, 0, MPI_INT, 1, 0, nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(MPIX_Test_failure() == MPIX_ERR_PROC_FAILED);
    return MPI_SUCCESS;
  };
  int keyval = MPI_KEYVAL_INVALID;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, await_failure, &keyval, nullptr);
  MPI_Comm_set_attr(copy, keyval, nullptr);
  MPI_Comm_free(&copy);
  REQUIRE(MPI_Mrecv(nullptr, 0, MPI_INT, &message, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Mrecv(nullptr, 0, MPI_INT, &message, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
}

/// Only the replacement runs the program's start again, and its duplicate must not put it out of step.
void duplicate_before_the_region() {
  start();
  MPI_Comm early = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &early);
  enter([](void*) { epoch() == 0 && world_rank() == 1 ? die() : check_world(); }, nullptr);
}

void all_die(void* /*data*/) {
  if (epoch() == 0) {
    die();
  }
  check_world();
}

int open_descriptors() {
  DIR* folder = ::opendir("/proc/self/fd");
  int count = 0;
  while (::readdir(folder) != nullptr) {
    ++count;
  }
  ::closedir(folder);
  return count;
}

/// All but rank 0 die in turn, at any point of the others' collectives.
void die_in_turn(void* data) {
  constexpr int failures = 60;
  int& first_count = *static_cast<int*>(data);
  first_count = first_count == 0 ? open_descriptors() : first_count;
  while (epoch() < failures) {
    check_world();
    if (world_rank() == 1 + epoch() % (world_size() - 1)) {
      die();
    }
  }
  check_world();
  // The service thread may have one open for a moment.
  REQUIRE(open_descriptors() <= first_count + 1);
}

/// Rank 0 declares a fault while the others are blocked.
void declare_a_fault(void* /*data*/) {
  if (epoch() == 0 && world_rank() == 0) {
    MPIX_Reinit_fault();
    REQUIRE(!"MPIX_Reinit_fault returns");
  }
  check_world();
}

/// Rank 1 crashes in each of the first five epochs.
void crash_repeatedly(void* commits) {
  if (commits != nullptr) {
    MPIX_Store_commit(MPI_COMM_WORLD);
    MPIX_Test_failure();
  }
  if (epoch() < 5 && world_rank() == 1) {
    std::signal(SIGILL, SIG_DFL);
    std::raise(SIGILL);
  }
  check_world();
}

/// Old rank 1 dies, and then old rank 0. Ranks keep their order.
void shrink_twice(void* data) {
  static const int first_rank = world_rank();
  auto& [all, last] = *static_cast<std::array<MPI_Group, 2>*>(data);
  if (epoch() == 0) {
    const int highest = world_size() - 1;
    MPI_Comm_group(MPI_COMM_WORLD, &all);
    MPI_Group_incl(all, 1, &highest, &last);
  }
  check_world();
  if (epoch() < 2 && first_rank == 1 - epoch()) {
    die();
  }
  MPI_Barrier(MPI_COMM_WORLD);
  MPIX_Test_failure();
  int size = 0;
  REQUIRE(world_rank() == first_rank - 2);
  REQUIRE(MPI_Group_size(all, &size) == MPI_ERR_GROUP && MPI_Group_size(last, &size) == MPI_SUCCESS);
}

/// The survivors never repeat what the program does before the region.
void communicate_before_the_region(MPI_Errhandler handler) {
  start();
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
  int input = 7;
  const int code = MPI_Bcast(&input, 1, MPI_INT, 0, MPI_COMM_WORLD);
  REQUIRE(code == (epoch() == 0 ? MPI_SUCCESS : MPIX_ERR_REINIT));
  REQUIRE(epoch() == 0 || MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_REINIT);
  REQUIRE(MPIX_Store_commit(MPI_COMM_WORLD) == code);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  enter([](void*) { epoch() == 0 && world_rank() == 1 ? die() : check_world(); });
}

/// The first replacement dies before MPI_Init, and the second before MPIX_Reinit.
void lose_replacements() {
  const auto is_first_time = [](const char* name) { return ::mkdir(name, 0700) == 0; };
  const bool is_replacement = std::string_view(std::getenv("PMI_RANK")) == "1" && !is_first_time("started");
  if (is_replacement && is_first_time("replaced")) {
    die();
  }
  start();
  if (epoch() == 2) {
    die();
  }
  enter([](void*) { epoch() == 0 && world_rank() == 1 ? die() : check_world(); });
}

void refuse_other_processes() {
  start();
  MPI_Comm other = MPI_COMM_NULL;
  REQUIRE(MPI_Comm_spawn("true", nullptr, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other, nullptr) ==
          MPIX_ERR_REINIT);
  REQUIRE(MPI_Comm_connect("port", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other) == MPIX_ERR_REINIT);
  REQUIRE(MPI_Comm_accept("port", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &other) == MPIX_ERR_REINIT);
  REQUIRE(MPI_Comm_join(0, &other) == MPIX_ERR_REINIT);
  REQUIRE(MPIX_Reinit_fault() == MPIX_ERR_REINIT);
}

void misuse() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const auto nest = [](void*) { REQUIRE(MPIX_Reinit([](void*) {}, nullptr) == MPIX_ERR_REINIT); };
  REQUIRE(MPIX_Reinit(nest, nullptr) == MPIX_ERR_REINIT);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  REQUIRE(MPIX_Reinit(nullptr, nullptr) == MPI_ERR_ARG);
  REQUIRE(MPIX_Test_failure() == MPI_SUCCESS);
  REQUIRE(MPIX_Reinit(nest, nullptr) == MPI_SUCCESS);
  REQUIRE(MPIX_Reinit(nest, nullptr) == MPIX_ERR_REINIT);
}

template <class Data>
void run_with(MPIX_Reinit_function* function, Data data) {
  run(function, &data);
}

}  // namespace

int main(int argc, char** argv) {
  play(argc, argv,
       {{"calm", [] { run([](void*) { check_world(); }); }},
        {"blocked", [] { run_with(every_call_fails, std::vector<char>(1 << 20)); }},
        {"cleanup", [] { run_with(the_old_epoch_is_gone, OldEpochObjects{}); }},
        {"thread", [] { run_with(another_thread_is_blocked, std::thread()); }},
        {"callback", [] { run(the_failure_comes_in_a_callback); }},
        {"early", duplicate_before_the_region},
        {"all", [] { run(all_die); }},
        {"in-turn", [] { run_with(die_in_turn, 0); }},
        {"after",
         [] {
           run([](void*) {});
           if (world_rank() == 1) {
             die();
           }
         }},
        {"exit",
         [] {
           run([](void*) {
             if (world_rank() == 1) {
               std::exit(5);
             }
           });
         }},
        {"fault", [] { run(declare_a_fault); }},
        {"crash", [] { run(crash_repeatedly); }},
        {"crash-and-commit", [] { run_with(crash_repeatedly, true); }},
        {"shrink", [] { run_with(shrink_twice, std::array<MPI_Group, 2>{}); }},
        {"stall", [] { communicate_before_the_region(MPI_ERRORS_RETURN); }},
        {"sync-stall", [] { communicate_before_the_region(MPIX_ERRORS_REINIT_SYNC); }},
        {"async-stall", [] { communicate_before_the_region(MPIX_ERRORS_REINIT_ASYNC); }},
        {"replacements", lose_replacements},
        {"ban", refuse_other_processes},
        {"misuse", misuse}});
  return MPI_Finalize();
}
