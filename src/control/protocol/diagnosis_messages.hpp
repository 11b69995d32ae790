#pragma once

// What a rank tells its agent about where its time goes, and why it dies. The controller hears none of it.

#include <cstdint>
#include <string>
#include <vector>

namespace ductile::control {

/// Comes before a Status. The times are those of the thread that has started MPI, and count from that start.
struct Activity {
  std::int64_t nanoseconds = 0;
  std::int64_t nanoseconds_in_mpi = 0;
};

/// Answered by Backtraces.
struct AskBacktraces {};

/// A signal handler can make the text. It has a line for each thread, with `@` and then the addresses of its
/// frames from the innermost on, and the lines of /proc/self/maps that hold those. A crash starts with a line
/// of `!`, the signal and the address of the fault. Numbers are hexadecimal, and zero bytes may follow.
struct Backtraces {
  std::string text;
};

/// The program has called `exit`. A program under a wrapper script that ends without this message has been
/// killed, whatever status the script exits with.
struct Exiting {};

struct CallProfile {
  std::string name;
  std::uint64_t calls = 0;
  std::int64_t nanoseconds = 0;
  std::uint64_t bytes = 0;
};

/// What a rank has sent to so many neighbouring ranks together.
struct SentBytes {
  std::uint32_t first_rank = 0;
  std::uint32_t rank_count = 0;
  std::uint64_t bytes = 0;
};

/// Under `--profile`, it comes before a Status and when MPI ends. Each replaces the one before.
struct RankProfile {
  std::int64_t nanoseconds = 0;
  /// Of the thread that has started MPI. The calls are those of all threads.
  std::int64_t nanoseconds_in_mpi = 0;
  std::vector<CallProfile> calls;
  /// Entry N counts the messages whose size takes N bits.
  std::vector<std::uint64_t> sizes;
  std::vector<SentBytes> sent;
};

}  // namespace ductile::control
