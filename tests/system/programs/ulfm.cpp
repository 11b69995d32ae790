// Jobs that go on without their dead, under --on-failure continue. Each rank that comes through prints its
// rank.
#include <array>
#include <random>
#include <vector>

#include "recovery.hpp"

using namespace scenario;

namespace {

constexpr int large = 1 << 20;

/// Frees the group.
std::vector<int> world_ranks_of(MPI_Group group) {
  MPI_Group world = MPI_GROUP_NULL;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  int size = 0;
  MPI_Group_size(group, &size);
  std::vector<int> ranks(size);
  for (int rank = 0; rank < size; ++rank) {
    MPI_Group_translate_ranks(group, 1, &rank, world, &ranks[rank]);
  }
  MPI_Group_free(&world);
  MPI_Group_free(&group);
  return ranks;
}

std::vector<int> failed_in(MPI_Comm comm) {
  MPI_Group failed = MPI_GROUP_NULL;
  MPIX_Comm_get_failed(comm, &failed);
  return world_ranks_of(failed);
}

/// All ranks pass an agreement, and then the victim dies.
void lose(int victim) {
  int flag = 0;
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
  if (world_rank() == victim) {
    die_in_a_moment();
  }
}

void talk_to_the_dead() {
  std::vector<char> data(large);
  int value = 5;
  MPI_Request unanswered = MPI_REQUEST_NULL;
  if (world_rank() == 0) {
    MPI_Send(&value, 1, MPI_INT, 1, 1, MPI_COMM_WORLD);
    MPI_Isend(data.data(), large, MPI_CHAR, 1, 2, MPI_COMM_WORLD, &unanswered);
  }
  lose(0);
  REQUIRE(MPI_Send(data.data(), large, MPI_CHAR, 0, 0, MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Send(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Recv(&value, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Probe(0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  if (world_rank() == 1) {
    REQUIRE(MPI_Recv(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPI_SUCCESS &&
            value == 5);
    REQUIRE(MPI_Recv(data.data(), large, MPI_CHAR, 0, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
            MPIX_ERR_PROC_FAILED);
  }
  const int other = 3 - world_rank();
  REQUIRE(MPI_Sendrecv_replace(data.data(), large, MPI_CHAR, other, 3, other, 3, MPI_COMM_WORLD,
                               MPI_STATUS_IGNORE) == MPI_SUCCESS);
  // Its other half would never complete.
  REQUIRE(MPI_Sendrecv(&value, 1, MPI_INT, 0, 4, &value, 1, MPI_INT, other, 4, MPI_COMM_WORLD,
                       MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  MPI_Request exchange = MPI_REQUEST_NULL;
  MPI_Isendrecv_replace(&value, 1, MPI_INT, 0, 5, other, 5, MPI_COMM_WORLD, &exchange);
  REQUIRE(MPI_Wait(&exchange, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED && MPI_Barrier(MPI_COMM_SELF) == MPI_SUCCESS);
  REQUIRE(failed_in(MPI_COMM_WORLD) == std::vector{0} && failed_in(MPI_COMM_SELF).empty());
}

void receive_from_anyone() {
  int value = 0;
  if (world_rank() != 0) {
    lose(2);
    MPI_Recv(nullptr, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    value = 9;
    MPI_Send(&value, 1, MPI_INT, 0, 1, MPI_COMM_WORLD);
    return;
  }
  std::array<MPI_Request, 3> requests{};
  std::array<MPI_Status, 3> statuses{};
  MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, requests.data());
  MPI_Irecv(nullptr, 0, MPI_INT, 1, 2, MPI_COMM_WORLD, &requests[1]);
  MPI_Irecv(nullptr, 0, MPI_INT, 2, 2, MPI_COMM_WORLD, &requests[2]);
  lose(2);
  REQUIRE(MPI_Wait(requests.data(), MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING);
  REQUIRE(MPI_Recv(nullptr, 0, MPI_INT, MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
          MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Probe(MPI_ANY_SOURCE, 3, MPI_COMM_WORLD, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Waitall(3, requests.data(), statuses.data()) == MPI_ERR_IN_STATUS);
  REQUIRE(statuses[0].MPI_ERROR == MPIX_ERR_PROC_FAILED_PENDING && statuses[1].MPI_ERROR == MPI_ERR_PENDING);
  REQUIRE(statuses[2].MPI_ERROR == MPIX_ERR_PROC_FAILED && requests[2] == MPI_REQUEST_NULL);
  int index = -1;
  REQUIRE(MPI_Waitany(3, requests.data(), &index, MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED_PENDING &&
          index == 0);

  MPI_Group acknowledged = MPI_GROUP_NULL;
  int count = -1;
  REQUIRE(MPIX_Comm_ack_failed(MPI_COMM_WORLD, 0, &count) == MPI_SUCCESS && count == 0);
  MPIX_Comm_failure_ack(MPI_COMM_WORLD);
  MPIX_Comm_failure_get_acked(MPI_COMM_WORLD, &acknowledged);
  REQUIRE(world_ranks_of(acknowledged) == std::vector{2});
  REQUIRE(MPIX_Comm_ack_failed(MPI_COMM_WORLD, 0, &count) == MPI_SUCCESS && count == 1);
  MPI_Send(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD);
  REQUIRE(MPI_Wait(requests.data(), MPI_STATUS_IGNORE) == MPI_SUCCESS && value == 9);
  MPI_Cancel(&requests[1]);
  MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

int handled_code = MPI_SUCCESS;

void note_code(MPI_Comm* /*comm*/, int* code, ...) {
  handled_code = *code;
}

/// The handler is told the request's own error. A duplicate fails if another rank has given up instead.
void raise_as_programs_expect() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm child = MPI_COMM_NULL;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm_create_errhandler(note_code, &handler);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, handler);
  lose(0);
  MPI_Irecv(nullptr, 0, MPI_INT, 0, 0, comm, &request);
  REQUIRE(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE) == MPI_ERR_IN_STATUS &&
          handled_code == MPIX_ERR_PROC_FAILED);
  MPIX_Comm_shrink(comm, &comm);
  REQUIRE(world_rank() == 1 ? MPIX_Comm_revoke(comm) == MPI_SUCCESS
                            : MPI_Comm_dup(comm, &child) == MPIX_ERR_REVOKED);
}

void agree() {
  int* has_tolerance = nullptr;
  int flag = 0;
  MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, static_cast<void*>(&has_tolerance), &flag);
  REQUIRE(flag == 1 && *has_tolerance == 1);
  lose(1);
  flag = 0xff & ~(1 << world_rank());
  REQUIRE(MPIX_Comm_agree(MPI_COMM_WORLD, &flag) == MPIX_ERR_PROC_FAILED && flag == 0xf2);
  int count = 0;
  if (world_rank() != 3) {
    MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_size(), &count);
  }
  REQUIRE(MPIX_Comm_agree(MPI_COMM_WORLD, &flag) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPIX_Comm_ack_failed(MPI_COMM_WORLD, world_size(), &count) == MPI_SUCCESS && count == 1);
  std::array<MPI_Request, 2> requests{};
  MPI_Comm survivors = MPI_COMM_NULL;
  flag = world_rank() == 0 ? 6 : 3;
  MPIX_Comm_iagree(MPI_COMM_WORLD, &flag, requests.data());
  MPIX_Comm_ishrink(MPI_COMM_WORLD, &survivors, &requests[1]);
  REQUIRE(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS && flag == 2);
  REQUIRE(size_of(survivors) == 3 && MPI_Barrier(survivors) == MPI_SUCCESS);
}

/// Nobody dies. Each rank is in another kind of call when rank 0 revokes.
void revoke() {
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  std::vector<int> data(large);
  MPI_Request request = MPI_REQUEST_NULL;
  int code = MPIX_ERR_REVOKED;
  if (world_rank() == 0) {
    ::usleep(20000);
    REQUIRE(MPIX_Comm_revoke(comm) == MPI_SUCCESS);
  } else if (world_rank() == 1) {
    code = MPI_Send(data.data(), large, MPI_INT, 0, 0, comm);
  } else if (world_rank() == 2) {
    code = MPI_Probe(MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
  } else if (world_rank() == 3) {
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), large, MPI_INT, MPI_SUM, comm, &request);
    code = MPI_Wait(&request, MPI_STATUS_IGNORE);
  } else {
    code = MPI_Allreduce(MPI_IN_PLACE, data.data(), large, MPI_INT, MPI_SUM, comm);
  }
  int flag = 0;
  MPI_Comm child = MPI_COMM_NULL;
  REQUIRE(code == MPIX_ERR_REVOKED && MPIX_Comm_is_revoked(comm, &flag) == MPI_SUCCESS && flag == 1);
  REQUIRE(MPI_Send(nullptr, 0, MPI_INT, 0, 0, comm) == MPIX_ERR_REVOKED &&
          MPI_Comm_dup(comm, &child) == MPIX_ERR_REVOKED);
  REQUIRE(MPIX_Store_commit(comm) == MPIX_ERR_REVOKED);
  REQUIRE(MPIX_Comm_agree(comm, &flag) == MPI_SUCCESS && MPIX_Comm_shrink(comm, &child) == MPI_SUCCESS);
  REQUIRE(size_of(child) == world_size() && MPI_Barrier(child) == MPI_SUCCESS &&
          MPI_Barrier(MPI_COMM_WORLD) == MPI_SUCCESS);
}

/// All but the last rank die in turn, the first rank first, each at a random moment of the others' work.
void shrink_repeatedly() {
  std::minstd_rand random(world_rank() + 1);
  std::vector<int> data(20000);
  MPI_Comm comm = MPI_COMM_NULL;
  MPIX_Comm_shrink(MPI_COMM_WORLD, &comm);
  while (size_of(comm) > 1) {
    if (rank_in(comm) == 0) {
      std::signal(SIGALRM, [](int) { die(); });
      ::ualarm(1 + random() % 5000, 0);
    }
    int code = MPI_SUCCESS;
    for (int turn = 0; code == MPI_SUCCESS; ++turn) {
      const int count = turn % 2 == 0 ? 1 : static_cast<int>(data.size());
      data[count - 1] = 1;
      code = MPI_Allreduce(MPI_IN_PLACE, data.data(), count, MPI_INT, MPI_BOR, comm);
    }
    REQUIRE(code == MPIX_ERR_PROC_FAILED || code == MPIX_ERR_REVOKED);
    MPI_Comm broken = comm;
    MPIX_Comm_revoke(broken);
    REQUIRE(MPIX_Comm_shrink(broken, &comm) == MPI_SUCCESS && size_of(comm) == size_of(broken) - 1);
    MPI_Comm_free(&broken);
  }
  REQUIRE(failed_in(MPI_COMM_WORLD).size() + 1 == static_cast<std::size_t>(world_size()));
}

void shrink_an_intercommunicator() {
  const int side = world_rank() % 2;
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm both = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, side, 0, &half);
  MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - side, 0, &both);
  lose(0);
  REQUIRE(MPI_Barrier(both) == MPIX_ERR_PROC_FAILED);
  REQUIRE((MPI_Barrier(half) == MPI_SUCCESS) == (side == 1));
  int flag = side == 0 ? 6 : 3;
  REQUIRE(MPIX_Comm_agree(both, &flag) == MPIX_ERR_PROC_FAILED && flag == (side == 0 ? 3 : 6));
  REQUIRE(failed_in(both) == std::vector{0});
  MPI_Comm rest = MPI_COMM_NULL;
  int others = 0;
  int one = 1;
  REQUIRE(MPIX_Comm_shrink(both, &rest) == MPI_SUCCESS && size_of(rest) == 2 + side);
  REQUIRE(MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, rest) == MPI_SUCCESS && others == 3 - side);
}

/// One thread drives both endpoints of its process.
void lose_a_process_with_endpoints() {
  std::array<MPI_Comm, 2> endpoints{};
  std::array<MPI_Comm, 2> shrunk{};
  std::array<MPI_Request, 2> requests{};
  MPIX_Comm_create_endpoints(MPI_COMM_WORLD, 2, MPI_INFO_NULL, endpoints.data());
  lose(1);
  for (int index = 0; index < 2; ++index) {
    REQUIRE(MPI_Recv(nullptr, 0, MPI_INT, 3, 0, endpoints[index], MPI_STATUS_IGNORE) == MPIX_ERR_PROC_FAILED);
    MPIX_Comm_ishrink(endpoints[index], &shrunk[index], &requests[index]);
  }
  REQUIRE(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS && size_of(shrunk[1]) == 4);
  MPI_Ibarrier(shrunk[0], requests.data());
  MPI_Ibarrier(shrunk[1], &requests[1]);
  REQUIRE(MPI_Waitall(2, requests.data(), MPI_STATUSES_IGNORE) == MPI_SUCCESS);
}

void commit_without_the_dead() {
  int value = 1;
  int found = 0;
  MPIX_Store_put("value", 0, &value, sizeof value);
  REQUIRE(MPIX_Store_commit(MPI_COMM_WORLD) == MPI_SUCCESS);
  value = 2;
  MPIX_Store_put("value", 0, &value, sizeof value);
  lose(0);
  REQUIRE(MPIX_Store_commit(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPIX_Store_commit(MPI_COMM_SELF) == MPI_SUCCESS);
  REQUIRE(MPIX_Store_get("value", 0, &value, sizeof value, &found) == MPI_SUCCESS && found == 1 &&
          value == 1);
}

/// Rank 1 gets one of two partitions from each of the others. Then rank 0 dies, and rank 2 revokes.
void lose_partitions() {
  std::vector<char> data(2 * large);
  MPI_Request request = MPI_REQUEST_NULL;
  int arrived = 0;
  if (world_rank() != 1) {
    MPI_Psend_init(data.data(), 2, large, MPI_CHAR, 1, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    MPI_Pready(1, request);
    MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    world_rank() == 0 ? die() : void(MPIX_Comm_revoke(MPI_COMM_WORLD));
    // A round ends whether or not the program goes on to mark its partitions.
    REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
    MPI_Start(&request);
    REQUIRE(MPI_Pready_range(0, 1, request) == MPI_SUCCESS);
    REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPIX_ERR_REVOKED);
    MPI_Request_free(&request);
    return;
  }
  for (const int sender : {0, 2}) {
    MPI_Precv_init(data.data(), 2, large, MPI_CHAR, sender, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    for (arrived = 0; arrived == 0;) {
      REQUIRE(MPI_Parrived(request, 1, &arrived) == MPI_SUCCESS);
    }
    MPI_Send(nullptr, 0, MPI_INT, sender, 0, MPI_COMM_WORLD);
    REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == (sender == 0 ? MPIX_ERR_PROC_FAILED : MPIX_ERR_REVOKED));
    MPI_Request_free(&request);
  }
}

/// Rank 0 begins a reduction of several rounds, and comes back to it only when the last rank has finished and
/// has then died or revoked.
void finish_late(bool dies) {
  const int one = 1;
  int sum = 0;
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Comm comm = MPI_COMM_NULL;
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  if (world_rank() == 0) {
    MPI_Ireduce(&one, &sum, 1, MPI_INT, MPI_SUM, 0, comm, &request);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() != 0) {
    MPI_Ireduce(&one, &sum, 1, MPI_INT, MPI_SUM, 0, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
  }
  if (world_rank() == 2) {
    MPI_Recv(nullptr, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    dies ? die() : void(MPIX_Comm_revoke(comm));
  } else if (world_rank() == 1) {
    MPI_Send(nullptr, 0, MPI_INT, 2, 0, MPI_COMM_WORLD);
  }
  for (int is_revoked = 0; world_rank() == 0 && is_revoked == 0 && failed_in(comm).empty(); ::usleep(1000)) {
    MPIX_Comm_is_revoked(comm, &is_revoked);
  }
  REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && sum == (world_rank() == 0 ? 4 : 0));
}

/// Rank 1 duplicates and revokes at once, so that rank 0 often hears of that within its own call.
void duplicate_and_revoke() {
  for (int round = 0; round < 300; ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm child = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    REQUIRE(MPI_Comm_dup(comm, &child) == MPI_SUCCESS);
    if (world_rank() == 1) {
      MPIX_Comm_revoke(comm);
    }
  }
}

void spawn_without_the_dead() {
  std::array codes{MPI_SUCCESS, MPI_SUCCESS};
  MPI_Comm children = MPI_COMM_NULL;
  lose(1);
  REQUIRE(MPI_Barrier(MPI_COMM_WORLD) == MPIX_ERR_PROC_FAILED);
  REQUIRE(MPI_Comm_spawn("true", MPI_ARGV_NULL, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &children,
                         codes.data()) == MPIX_ERR_PROC_FAILED &&
          codes[1] == MPI_ERR_SPAWN);
}

}  // namespace

int main(int argc, char** argv) {
  start(MPI_ERRORS_RETURN);
  play(argc, argv,
       {{"dead", talk_to_the_dead},
        {"wildcards", receive_from_anyone},
        {"handler", raise_as_programs_expect},
        {"agree", agree},
        {"revoke", revoke},
        {"shrink", shrink_repeatedly},
        {"intercommunicator", shrink_an_intercommunicator},
        {"endpoints", lose_a_process_with_endpoints},
        {"store", commit_without_the_dead},
        {"partitions", lose_partitions},
        {"late-after-death", [] { finish_late(true); }},
        {"late-after-revocation", [] { finish_late(false); }},
        {"duplicate", duplicate_and_revoke},
        {"spawn", spawn_without_the_dead},
        {"finalize", [] { lose(0); }},
        {"exit",
         [] {
           if (world_rank() == 0) {
             std::_Exit(5);
           }
         }},
        {"all", die}});
  std::printf("%d\n", world_rank());
  return MPI_Finalize();
}
