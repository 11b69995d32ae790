// Long messages whose senders compute, die or are saved half-way. Each rank that comes through says so. With
// the variable ALLOC_MEM, the buffers come from MPI_Alloc_mem.
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "recovery.hpp"

using namespace scenario;

namespace {

constexpr int length = 1 << 21;

class Buffer {
 public:
  Buffer() {
    if (std::getenv("ALLOC_MEM") != nullptr) {
      MPI_Alloc_mem(length * sizeof(int), MPI_INFO_NULL, &data);
    } else {
      storage_.resize(length);
      data = storage_.data();
    }
  }

  void fill(int value, int count = length) const {
    *data = value;
    for (int filled = 1; filled < count; filled *= 2) {
      std::copy_n(data, std::min(filled, count - filled), data + filled);
    }
  }
  bool holds(int value, int count = length) const {
    return *data == value && std::equal(data + 1, data + count, data);
  }

  int* data = nullptr;

 private:
  std::vector<int> storage_;
};

void finish() {
  std::printf("%d came through\n", world_rank());
  MPI_Finalize();
}

bool exists(const std::string& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

/// Rank 0 starts the sends, and makes no MPI call until rank 1 has received them all.
void send_and_compute(int messages, int count, MPI_Datatype type, bool polls) {
  static int round = 0;
  static const Buffer buffer;
  const std::string received = "received-" + std::to_string(++round);
  std::vector<MPI_Request> requests(messages);
  if (world_rank() == 0) {
    buffer.fill(round);
    for (MPI_Request& request : requests) {
      MPI_Isend(buffer.data, count, type, 1, 0, MPI_COMM_WORLD, &request);
    }
    std::ofstream("sent-" + received).close();
    while (!exists(received)) {
      ::usleep(1000);
    }
    MPI_Waitall(messages, requests.data(), MPI_STATUSES_IGNORE);
    return;
  }
  while (!exists("sent-" + received)) {
    ::usleep(1000);
  }
  for (MPI_Request& request : requests) {
    MPI_Irecv(buffer.data, count, MPI_INT, 0, 0, MPI_COMM_WORLD, &request);
    for (int is_done = 0; polls && is_done == 0;) {
      MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    REQUIRE(buffer.holds(round, count));
  }
  std::ofstream(received).close();
}

void receive_while_the_sender_computes() {
  MPI_Init(nullptr, nullptr);
  MPI_Datatype every_second = MPI_DATATYPE_NULL;
  MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &every_second);
  MPI_Type_commit(&every_second);
  for (const bool polls : {false, true}) {
    // Enough long ones for both methods, more than the pool holds, and more than the ring does.
    send_and_compute(10, length, MPI_INT, polls);
    send_and_compute(1, length / 2, every_second, polls);
    send_and_compute(100, 10000, MPI_INT, polls);
    send_and_compute(1000, 1, MPI_INT, polls);
    // The answers to these fill the ring back to the sender.
    send_and_compute(100, 20000, MPI_INT, polls);
  }
  MPI_Type_free(&every_second);
  finish();
}

/// More than the ring and the pool hold, but less than the credit.
void send_while_the_receiver_computes() {
  MPI_Init(nullptr, nullptr);
  const Buffer buffer;
  while (world_rank() == 1 && !exists("sent")) {
    ::usleep(1000);
  }
  for (int number = 0; number < 600; ++number) {
    const int count = number % 10 == 0 ? 16000 : 1;
    if (world_rank() == 0) {
      buffer.fill(number, count);
      MPI_Send(buffer.data, count, MPI_INT, 1, 0, MPI_COMM_WORLD);
    } else {
      MPI_Recv(buffer.data, count, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      REQUIRE(buffer.holds(number, count));
    }
  }
  std::ofstream("sent").close();
  finish();
}

/// Passes messages of many lengths to and fro, and checks each, until a call fails or `goes_on` says no.
template <class GoesOn>
int play_ping_pong(const Buffer& buffer, MPI_Comm comm, GoesOn goes_on) {
  std::mt19937 random(1);
  for (int turn = 1; goes_on(); ++turn) {
    const int count = length >> random() % 8;
    const bool sends = turn % 2 == rank_in(comm);
    if (sends) {
      buffer.fill(turn, count);
    }
    const int peer = 1 - rank_in(comm);
    const int code = sends ? MPI_Send(buffer.data, count, MPI_INT, peer, 0, comm)
                           : MPI_Recv(buffer.data, count, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    if (code != MPI_SUCCESS) {
      return code;
    }
    REQUIRE(buffer.holds(turn, count));
  }
  return MPI_SUCCESS;
}

/// After a call has failed, the buffer is the program's again. The peer may still be copying, and must
/// neither write to it nor take it for the message.
void play_until_it_fails(const Buffer& buffer, MPI_Comm comm, int expected) {
  REQUIRE(play_ping_pong(buffer, comm, [] { return true; }) == expected);
  buffer.fill(-1);
  ::usleep(5000);
  REQUIRE(buffer.holds(-1));
}

void die_soon() {
  std::signal(SIGALRM, [](int) { die(); });
  ::ualarm(1000 + std::random_device()() % 20000, 0);
}

/// Ranks 0 and 1 play, and in each epoch the next of three ranks dies.
void roll_back_again_and_again() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  static const Buffer buffer;
  const auto region = [](void*) {
    constexpr int failures = 18;
    if (epoch() >= failures) {
      return;
    }
    if (world_rank() == epoch() % 3) {
      die_soon();
    }
    if (world_rank() < 2) {
      play_until_it_fails(buffer, MPI_COMM_WORLD, MPIX_ERR_PROC_FAILED);
    }
    MPI_Barrier(MPI_COMM_WORLD);
  };
  REQUIRE(MPIX_Reinit(region, nullptr) == MPI_SUCCESS);
  finish();
}

/// Rank 2 revokes the communicators on which the others play. In the end rank 1 dies.
void revoke_and_lose_a_peer() {
  MPI_Init(nullptr, nullptr);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  const Buffer buffer;
  for (int round = 0; round < 20; ++round) {
    MPI_Comm comm = MPI_COMM_NULL;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 2) {
      ::usleep(1000 + 700 * round);
      MPIX_Comm_revoke(comm);
    } else {
      play_until_it_fails(buffer, comm, MPIX_ERR_REVOKED);
    }
    MPI_Comm_free(&comm);
  }
  int flag = 1;
  MPIX_Comm_agree(MPI_COMM_WORLD, &flag);
  if (world_rank() == 1) {
    die_soon();
  }
  if (world_rank() < 2) {
    play_until_it_fails(buffer, MPI_COMM_WORLD, MPIX_ERR_PROC_FAILED);
  }
  finish();
}

void play_until_told() {
  MPI_Init(nullptr, nullptr);
  const Buffer buffer;
  std::ofstream("playing").close();
  play_ping_pong(buffer, MPI_COMM_WORLD, [] {
    int is_over = exists("finish") ? 1 : 0;
    MPI_Bcast(&is_over, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return is_over == 0;
  });
  finish();
}

/// For more ranks than get large rings. The sizes fit a small ring, a large one, the pool, and neither.
void exchange_with_all() {
  MPI_Init(nullptr, nullptr);
  const Buffer sent;
  const Buffer received;
  for (const int count : {2, 100, 3000, 17000}) {
    sent.fill(world_rank(), count * world_size());
    MPI_Alltoall(sent.data, count, MPI_INT, received.data, count, MPI_INT, MPI_COMM_WORLD);
    for (int rank = 0; rank < world_size(); ++rank) {
      const std::span block(received.data + std::ptrdiff_t{rank} * count, count);
      REQUIRE(block.front() == rank && std::equal(block.begin() + 1, block.end(), block.begin()));
    }
  }
  finish();
}

/// Enough collectives that the ranks survey their hardware half-way, at sizes for each algorithm of one host.
void run_collectives() {
  MPI_Init(nullptr, nullptr);
  const Buffer buffer;
  for (int round = 0; round < 3; ++round) {
    for (const int count : {1, 700, 9000, 100'003}) {
      const int root = (round * 7 + count) % world_size();
      buffer.fill(world_rank(), count);
      MPI_Bcast(buffer.data, count, MPI_INT, root, MPI_COMM_WORLD);
      REQUIRE(buffer.holds(root, count));
      buffer.fill(world_rank() + 1, count);
      MPI_Allreduce(MPI_IN_PLACE, buffer.data, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
      REQUIRE(buffer.holds(world_size() * (world_size() + 1) / 2, count));
    }
  }
  finish();
}

}  // namespace

int main(int argc, char** argv) {
  return play(argc, argv,
              {{"sender-computes", receive_while_the_sender_computes},
               {"receiver-computes", send_while_the_receiver_computes},
               {"roll-back", roll_back_again_and_again},
               {"revoke", revoke_and_lose_a_peer},
               {"collectives", run_collectives},
               {"until-told", play_until_told},
               {"all-to-all", exchange_with_all}});
}
