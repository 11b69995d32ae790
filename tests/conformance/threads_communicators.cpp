#include <functional>
#include <thread>

#include "members.hpp"

using namespace conformance;

namespace {

constexpr int thread_count = 6;
constexpr int rounds = 6;

/// Each rank starts its threads in another order.
void in_threads(const World& world, const std::function<void(int thread)>& work) {
  std::vector<std::jthread> threads;
  threads.reserve(thread_count);
  for (int started = 0; started < thread_count; ++started) {
    threads.emplace_back([&work, thread = (started + world.rank) % thread_count] {
      for (int round = 0; round < rounds; ++round) {
        work(thread);
      }
    });
  }
}

/// Checks that the communicator joins this thread with its like at every rank, and frees it.
void check_joins(const World& world, MPI_Comm comm, int thread) {
  Ints threads(world.size);
  OK(MPI_Allgather(&thread, 1, MPI_INT, threads.data(), 1, MPI_INT, comm));
  CHECK_EQ(threads, Ints(world.size, thread));
  OK(MPI_Comm_free(&comm));
}

}  // namespace

CASE(threads_derive_from_their_own_parents) {
  std::array<MPI_Comm, thread_count> parents{};
  for (MPI_Comm& parent : parents) {
    OK(MPI_Comm_dup(world.comm, &parent));
  }
  in_threads(world, [&](int thread) {
    MPI_Comm comm{};
    MPI_Request request{};
    OK(MPI_Comm_idup(parents[thread], &comm, &request));
    OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
    check_joins(world, comm, thread);
    OK(MPI_Comm_split(parents[thread], 0, -world.rank, &comm));
    check_joins(world, comm, thread);
  });
  for (MPI_Comm& parent : parents) {
    OK(MPI_Comm_free(&parent));
  }
}

CASE(threads_create_from_one_parent_with_their_own_tags) {
  in_threads(world, [&](int thread) {
    MPI_Comm comm{};
    OK(MPI_Comm_create_group(world.comm, OwnedGroup(world.comm).handle, thread, &comm));
    check_joins(world, comm, thread);
  });
}

CASE_ON_AT_LEAST(2, threads_bridge_over_one_peer_with_their_own_tags) {
  const OwnedGroup parity(world, ranks_from(world.rank % 2, world.size, 2));
  in_threads(world, [&](int thread) {
    MPI_Comm side{};
    MPI_Comm inter{};
    MPI_Comm merged{};
    OK(MPI_Comm_create_group(world.comm, parity.handle, thread, &side));
    OK(MPI_Intercomm_create(side, 0, world.comm, 1 - world.rank % 2, thread, &inter));
    OK(MPI_Intercomm_merge(inter, 0, &merged));
    check_joins(world, merged, thread);
    OK(MPI_Comm_free(&inter));
    OK(MPI_Comm_free(&side));
  });
}

PROCESS_CASE(threads_open_their_own_sessions) {
  in_threads(world, [&](int thread) {
    MPI_Session session{};
    MPI_Group group{};
    MPI_Comm comm{};
    OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
    OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &group));
    OK(MPI_Comm_create_from_group(group, show(thread).c_str(), MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
    OK(MPI_Group_free(&group));
    check_joins(world, comm, thread);
    OK(MPI_Session_finalize(&session));
  });
}

CASE_ON_AT_LEAST(2, a_second_thread_in_a_collective_call_gets_an_error) {
  MPI_Comm comm{};
  OK(MPI_Comm_dup(world.comm, &comm));
  // An attribute's copy callback runs within MPI_Comm_dup.
  const auto intrude = [](MPI_Comm parent, int, void*, void*, void*, int* is_copied) {
    std::jthread([parent] {
      MPI_Comm child{};
      MPI_Win window{};
      MPI_File file{};
      MPI_Request request{};
      int value = 0;
      const char* cause = "another thread";
      FAILS(MPI_ERR_OTHER, cause, MPI_Barrier(parent));
      FAILS(MPI_ERR_OTHER, cause, MPI_Ibcast(&value, 1, MPI_INT, 0, parent, &request));
      FAILS(MPI_ERR_OTHER, cause, MPI_Comm_dup(parent, &child));
      FAILS(MPI_ERR_OTHER, cause, MPI_Comm_split(parent, 0, 0, &child));
      FAILS(MPI_ERR_OTHER, cause, MPI_Win_create_dynamic(MPI_INFO_NULL, parent, &window));
      FAILS(MPI_ERR_OTHER, cause, MPI_File_open(parent, "/dev/null", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    }).join();
    *is_copied = 0;
    // The thread that is in the call may make another.
    return MPI_Barrier(parent);
  };
  int keyval = 0;
  MPI_Comm copy{};
  OK(MPI_Comm_create_keyval(intrude, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr));
  OK(MPI_Comm_set_attr(comm, keyval, nullptr));
  OK(MPI_Comm_dup(comm, &copy));
  OK(MPI_Comm_free_keyval(&keyval));
  check_joins(world, copy, 0);
  std::jthread([&] { check_joins(world, comm, 1); }).join();
}

CASE(threads_take_turns_on_a_communicator_of_one_rank) {
  MPI_Comm alone{};
  OK(MPI_Comm_split(world.comm, world.rank, 0, &alone));
  in_threads(world, [&](int thread) {
    MPI_Comm copy{};
    int sum = 0;
    OK(MPI_Comm_dup(alone, &copy));
    OK(MPI_Allreduce(&thread, &sum, 1, MPI_INT, MPI_SUM, alone));
    CHECK_EQ(sum, thread);
    OK(MPI_Comm_free(&copy));
  });
  OK(MPI_Comm_free(&alone));
}

CASE(threads_keep_attributes_on_one_communicator) {
  in_threads(world, [&](int thread) {
    int keyval = 0;
    int* value = nullptr;
    int flag = 0;
    OK(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &keyval, nullptr));
    OK(MPI_Comm_set_attr(world.comm, keyval, &thread));
    OK(MPI_Comm_get_attr(world.comm, keyval, &value, &flag));
    CHECK(flag == 1 && value == &thread);
    OK(MPI_Comm_delete_attr(world.comm, keyval));
    OK(MPI_Comm_free_keyval(&keyval));
  });
}
