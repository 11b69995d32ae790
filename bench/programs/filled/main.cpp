// Fills so many MiB, says "ready", and trades messages until it is killed. On SIGUSR1 it changes one page in
// a hundred, on SIGUSR2 all, and says "changed" and how often. Once it is restarted, it says "back", and for
// how many seconds it has stood still at the longest.

#include <mpi.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <numeric>
#include <random>
#include <string>
#include <utility>
#include <vector>

namespace {

constexpr std::size_t words_per_page = 512;

volatile std::sig_atomic_t last_signal = 0;

/// Differs after a restart. The hosts of the test rig may give the same pid, each in its own namespace.
std::string identify_process() {
  return std::filesystem::read_symlink("/proc/self/ns/pid") / std::filesystem::read_symlink("/proc/self");
}

void say_together(const std::string& words) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) {
    std::puts(words.c_str());
    std::fflush(stdout);
  }
}

/// Times a copy of the words by all ranks at once, into memory that has been touched. It copies half at a
/// time, to need no more memory than a checkpoint does.
double time_memcpy(const std::vector<std::uint64_t>& words) {
  std::vector<std::uint64_t> copy(words.size() / 2, 1);
  MPI_Barrier(MPI_COMM_WORLD);
  const double start = MPI_Wtime();
  for (const std::size_t first : {std::size_t{0}, copy.size()}) {
    std::ranges::copy_n(words.data() + first, static_cast<std::ptrdiff_t>(copy.size()), copy.data());
    asm volatile("" ::"r"(copy.data()) : "memory");
  }
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - start;
}

}  // namespace

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  for (const int signal : {SIGUSR1, SIGUSR2}) {
    std::signal(signal, [](int number) { last_signal = number; });
  }
  std::mt19937_64 random;
  std::vector<std::uint64_t> words(std::strtoull(argv[1], nullptr, 10) << 17);
  std::ranges::generate(words, std::ref(random));
  std::uint64_t sum = std::reduce(words.begin(), words.end());
  const std::size_t pages = words.size() / words_per_page;
  const std::string first_self = identify_process();
  say_together("ready, and memcpy takes " + std::to_string(time_memcpy(words)));
  // Whether all ranks are back, and which signal all have got.
  std::array<int, 2> news{};
  // The steady clock leaves out the time between a checkpoint and its restart.
  auto last_look = std::chrono::system_clock::now();
  std::chrono::duration<double> longest_stand{};
  for (int changes = 0; news[0] == 0;) {
    news = {identify_process() != first_self ? 1 : 0, last_signal};
    MPI_Allreduce(MPI_IN_PLACE, news.data(), 2, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    const auto now = std::chrono::system_clock::now();
    longest_stand = std::max<decltype(longest_stand)>(longest_stand, now - std::exchange(last_look, now));
    if (news[1] != 0) {
      last_signal = 0;
      for (std::size_t page = 0; page < (news[1] == SIGUSR1 ? pages / 100 : pages); ++page, ++sum) {
        ++words[(news[1] == SIGUSR1 ? random() % pages : page) * words_per_page];
      }
      say_together("changed " + std::to_string(++changes));
    }
  }
  say_together("back after " + std::to_string(longest_stand.count()));
  if (std::reduce(words.begin(), words.end()) != sum) {
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
}
