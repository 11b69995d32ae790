// Jobs whose hosts come and go. Each idles until its directory has a file named "stop".
#include <algorithm>
#include <csignal>
#include <filesystem>
#include <numeric>
#include <string>
#include <vector>

#include "../../system/programs/recovery.hpp"

using namespace scenario;

namespace {

using Numbers = std::vector<int>;

/// More than is sent without waiting for the receiver.
constexpr int count = 100'000;
constexpr MPI_Count bytes = count * sizeof(int);
constexpr int pause_microseconds = 20'000;

bool is_told_to_stop() {
  return ::access("stop", F_OK) == 0;
}

void say(const std::string& line) {
  if (world_rank() == 0) {
    std::puts(line.c_str());
    std::fflush(stdout);
  }
}

/// Returns early if a call fails.
int idle_together(MPI_Comm comm) {
  int result = MPI_SUCCESS;
  for (int stops = 0; stops == 0 && result == MPI_SUCCESS;) {
    ::usleep(pause_microseconds);
    stops = is_told_to_stop() ? 1 : 0;
    result = MPI_Allreduce(MPI_IN_PLACE, &stops, 1, MPI_INT, MPI_LAND, comm);
  }
  return result;
}

/// A plain MPI program whose answer depends on every message. It idles half-way until "stop" exists.
void plain() {
  constexpr int steps = 40;
  const int rank = world_rank();
  const int size = world_size();
  std::vector<double> own(count, rank + 1);
  double total = 0;
  for (int step = 0; step < steps; ++step) {
    MPI_Sendrecv_replace(own.data(), count, MPI_DOUBLE, (rank + 1) % size, 0, (rank + size - 1) % size, 0,
                         MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    own[step] += total / (rank + 3) / count;
    total = std::accumulate(own.begin(), own.end(), 0.0);
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    if (step == steps / 2) {
      say("half-way");
      idle_together(MPI_COMM_WORLD);
    }
  }
  if (rank == 0) {
    std::printf("%a\n", total);
  }
}

/// Holds 128 MiB, which it checks at the end.
void hold_much_memory() {
  std::vector<std::uint64_t> words(16 << 20);
  std::iota(words.begin(), words.end(), world_rank());
  say("filled");
  idle_together(MPI_COMM_WORLD);
  REQUIRE(words.front() == static_cast<std::uint64_t>(world_rank()));
  REQUIRE(std::ranges::adjacent_find(words, [](auto word, auto next) { return next != word + 1; }) ==
          words.end());
}

/// Whether the store has what so many ranks have put.
bool is_kept(int writers) {
  Numbers expected(std::size_t{count} * writers);
  std::iota(expected.begin(), expected.end(), 0);
  Numbers numbers(expected.size());
  int found = 0;
  const int result = MPIX_Store_get("numbers", 0, numbers.data(), bytes * writers, &found);
  MPIX_Test_failure();
  REQUIRE(result == MPIX_ERR_STORE_LOST || (result == MPI_SUCCESS && found == 1 && numbers == expected));
  return result == MPI_SUCCESS;
}

/// This region commits once, so whatever it finds after the loss of a host is a copy that the store has made.
void keep(void* /*data*/) {
  if (epoch() == 0) {
    Numbers own(count);
    std::iota(own.begin(), own.end(), count * world_rank());
    MPIX_Store_put("numbers", bytes * world_rank(), own.data(), bytes);
    MPIX_Store_commit(MPI_COMM_WORLD);
  }
  MPI_Count size = 0;
  MPIX_Store_size("numbers", &size);
  int is_whole = is_kept(std::max(static_cast<int>(size / bytes), 1)) ? 1 : 0;
  MPI_Allreduce(MPI_IN_PLACE, &is_whole, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
  MPIX_Test_failure();
  say(is_whole == 1 ? "the store has " + std::to_string(size / bytes) + " parts" : "the store is lost");
  idle_together(MPI_COMM_WORLD);
  MPIX_Test_failure();
}

void keep_in_region() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  REQUIRE(MPIX_Reinit(keep, nullptr) == MPI_SUCCESS);
}

/// The ranks that are left at "stop" print their number and the sum of their first ranks.
void go_on_without_the_dead() {
  MPI_Comm comm = MPI_COMM_WORLD;
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Barrier(comm);
  say("started");
  while (idle_together(comm) != MPI_SUCCESS) {
    MPIX_Comm_revoke(comm);
    REQUIRE(MPIX_Comm_shrink(comm, &comm) == MPI_SUCCESS);
    say("shrunk to " + std::to_string(size_of(comm)));
  }
  int sum = world_rank();
  REQUIRE(MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm) == MPI_SUCCESS);
  say("their ranks add up to " + std::to_string(sum));
}

/// The ranks of each host count in a window that they share, before and after "stop".
void share_windows() {
  MPI_Comm local = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &local);
  int* own = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate_shared(sizeof(int), sizeof(int), MPI_INFO_NULL, local, static_cast<void*>(&own), &window);
  *own = 1;
  MPI_Barrier(MPI_COMM_WORLD);
  say("started");
  idle_together(MPI_COMM_WORLD);
  *own += world_rank();
  MPI_Win_fence(0, window);
  const int* first = own - rank_in(local);
  std::printf("%d sees %d\n", world_rank(), std::accumulate(first, first + size_of(local), 0));
  MPI_Win_free(&window);
}

/// All count at rank 3 of an allocated window, before and after "stop". Rank 2, which shares its host, must
/// be able to do so while rank 3 is stopped.
void count_in_allocated_window() {
  constexpr int target = 3;
  int* counter = nullptr;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, static_cast<void*>(&counter),
                   &window);
  *counter = 0;
  const auto count_up = [&] {
    const int one = 1;
    MPI_Win_lock(MPI_LOCK_SHARED, target, 0, window);
    for (int time = 0; time < 1000; ++time) {
      MPI_Accumulate(&one, 1, MPI_INT, target, 0, 1, MPI_INT, MPI_SUM, window);
    }
    MPI_Win_unlock(target, window);
  };
  int pid = ::getpid();
  MPI_Bcast(&pid, 1, MPI_INT, target, MPI_COMM_WORLD);
  if (world_rank() == target - 1) {
    ::kill(pid, SIGSTOP);
    count_up();
    ::kill(pid, SIGCONT);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  count_up();
  say("started");
  idle_together(MPI_COMM_WORLD);
  count_up();
  MPI_Barrier(MPI_COMM_WORLD);
  if (world_rank() == target) {
    std::printf("the count is %d\n", *counter);
  }
  MPI_Win_free(&window);
}

/// In each epoch, every rank sends to and counts at every other.
void meet_all(void* /*data*/) {
  const int rank = world_rank();
  const int size = world_size();
  for (const int block : {1, 1024}) {
    const Numbers sent(static_cast<std::size_t>(size) * block, rank);
    Numbers received(sent.size());
    MPI_Alltoall(sent.data(), block, MPI_INT, received.data(), block, MPI_INT, MPI_COMM_WORLD);
    MPIX_Test_failure();
    for (int index = 0; index < size * block; ++index) {
      REQUIRE(received[index] == index / block);
    }
  }
  int sum = 0;
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(&sum, sizeof sum, sizeof sum, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (int step = 0; step < size; ++step) {
    MPI_Accumulate(&rank, 1, MPI_INT, (rank + step) % size, 0, 1, MPI_INT, MPI_SUM, window);
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  REQUIRE(sum == size * (size - 1) / 2);
  MPI_Barrier(MPI_COMM_WORLD);
  say("all have met in epoch " + std::to_string(epoch()));
  idle_together(MPI_COMM_WORLD);
  MPIX_Test_failure();
}

void meet_all_in_region() {
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPIX_ERRORS_REINIT_SYNC);
  REQUIRE(MPIX_Reinit(meet_all, nullptr) == MPI_SUCCESS);
}

/// Rank 0 hears from each other rank, and answers it.
void talk_in_a_star() {
  int number = world_rank();
  if (world_rank() != 0) {
    MPI_Sendrecv_replace(&number, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(number == world_rank());
    return;
  }
  for (int left = world_size() - 1; left > 0; --left) {
    MPI_Recv(&number, 1, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&number, 1, MPI_INT, number, 0, MPI_COMM_WORLD);
  }
  say(std::to_string(std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {})));
}

/// Only the first two ranks talk before "stop".
void talk_in_a_pair() {
  int number = world_rank();
  if (number < 2) {
    MPI_Sendrecv_replace(&number, 1, MPI_INT, 1 - number, 0, 1 - number, 0, MPI_COMM_WORLD,
                         MPI_STATUS_IGNORE);
  }
  std::printf("ready\n");
  std::fflush(stdout);
  while (!is_told_to_stop()) {
    ::usleep(pause_microseconds);
  }
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(nullptr, nullptr);
  play(argc, argv,
       {{"plain", plain},
        {"counter", count_in_allocated_window},
        {"keep", keep_in_region},
        {"large", hold_much_memory},
        {"meet", meet_all_in_region},
        {"pair", talk_in_a_pair},
        {"star", talk_in_a_star},
        {"ulfm", go_on_without_the_dead},
        {"windows", share_windows}});
  return MPI_Finalize();
}
