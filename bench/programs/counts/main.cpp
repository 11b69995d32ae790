// Counts what a message costs two ranks that talk over soft-RoCE, where it cannot be timed. It needs root.

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <mpi.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

long number_in(const char* path) {
  long number = 0;
  std::ifstream(path) >> number;
  return number;
}

class Counter {
 public:
  explicit Counter(perf_event_attr event, const std::string& filter = {}) {
    event.size = sizeof event;
    descriptor_ = static_cast<int>(::syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
    if (descriptor_ < 0 ||
        (!filter.empty() && ::ioctl(descriptor_, PERF_EVENT_IOC_SET_FILTER, filter.c_str()) != 0)) {
      std::perror("perf_event_open");
      std::exit(1);
    }
  }

  long read() const {
    long count = 0;
    return ::read(descriptor_, &count, sizeof count) == sizeof count ? count : 0;
  }

 private:
  int descriptor_;
};

/// Counts the calls of this thread and of later ones, except waits and clock reads. How often a rank waits
/// depends on the emulator's speed, and only in the emulator does reading the clock take a system call.
Counter count_system_calls() {
  std::string filter = "id >= 0";
  for (const int wait : {SYS_sched_yield, SYS_futex, SYS_ppoll, SYS_clock_nanosleep, SYS_clock_gettime}) {
    filter += " && id != " + std::to_string(wait);
  }
  const long id = number_in("/sys/kernel/tracing/events/raw_syscalls/sys_enter/id");
  return Counter({.type = PERF_TYPE_TRACEPOINT, .config = static_cast<__u64>(id), .inherit = 1}, filter);
}

/// The processor touches the byte once for each copy into or out of its buffer, and the device does not.
Counter count_accesses(const char* byte) {
  perf_event_attr event{.type = PERF_TYPE_BREAKPOINT, .inherit = 1, .bp_type = HW_BREAKPOINT_RW};
  event.bp_addr = reinterpret_cast<__u64>(byte);
  event.bp_len = HW_BREAKPOINT_LEN_1;
  return Counter(event);
}

constexpr int largest = 1 << 20;

class Survey {
 public:
  char* memory() { return memory_.data(); }
  char* buffer(int size) { return memory() + (largest - size) / 2; }

  /// Prints what each of the steps costs both ranks together.
  template <class Step>
  void measure(const char* name, int size, Step step) {
    constexpr int rounds = 100;
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const auto play = [&](int count) {
      for (int turn = 0; turn < count; ++turn) {
        step(1 - rank, turn % 2 == rank);
      }
      MPI_Barrier(MPI_COMM_WORLD);
      const long packets = number_in("/sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts");
      return std::array{accesses_.read(), calls_.read(), rank == 0 ? packets : 0};
    };
    const std::array before = play(20);
    std::array counts = play(rounds);
    for (std::size_t index = 0; index < counts.size(); ++index) {
      counts[index] -= before[index];
    }
    MPI_Allreduce(MPI_IN_PLACE, counts.data(), counts.size(), MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) {
      std::printf("%s %d %.1f %.1f %.1f\n", name, size, 1.0 * counts[0] / rounds, 1.0 * counts[1] / rounds,
                  1.0 * counts[2] / rounds);
    }
  }

 private:
  std::vector<char> memory_ = std::vector<char>(largest);
  Counter calls_ = count_system_calls();
  Counter accesses_ = count_accesses(buffer(0));
};

}  // namespace

int main() {
  Survey survey;
  MPI_Init(nullptr, nullptr);
  for (const int size : {8, 4 << 10, 32 << 10, 128 << 10, largest}) {
    survey.measure("send", size, [&](int peer, bool has_turn) {
      has_turn ? MPI_Send(survey.buffer(size), size, MPI_CHAR, peer, 0, MPI_COMM_WORLD)
               : MPI_Recv(survey.buffer(size), size, MPI_CHAR, peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
  }
  MPI_Win window = MPI_WIN_NULL;
  MPI_Win_create(survey.memory(), largest, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  for (const bool is_put : {true, false}) {
    // Rank 0 is always the origin, and so has every turn.
    survey.measure(is_put ? "put" : "get", largest, [&](int peer, bool /*has_turn*/) {
      if (peer == 1) {
        is_put ? MPI_Put(survey.memory(), largest, MPI_CHAR, peer, 0, largest, MPI_CHAR, window)
               : MPI_Get(survey.memory(), largest, MPI_CHAR, peer, 0, largest, MPI_CHAR, window);
        MPI_Win_flush(peer, window);
      }
    });
  }
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  return MPI_Finalize();
}
