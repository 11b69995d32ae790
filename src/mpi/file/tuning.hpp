// What the tool interface can change and read of MPI-IO.
#pragma once

#include <atomic>
#include <cstdint>

namespace ductile::mpi {

/// The defaults for the hints of files. mpi/tools/control_variables.cpp describes each.
struct FileSettings {
  /// An io::Aggregation.
  std::atomic<int> aggregation{0};
  std::atomic<int> aggregators{8};
  std::atomic<int> stripe_size{1 << 20};
  std::atomic<int> sieves_writes{1};
};

/// What the process's files have done. mpi/tools/counters.cpp describes each.
struct FileStatistics {
  std::atomic<std::uint64_t> reads{0};
  std::atomic<std::uint64_t> bytes_read{0};
  std::atomic<std::uint64_t> writes{0};
  std::atomic<std::uint64_t> bytes_written{0};
  std::atomic<std::uint64_t> aggregated_accesses{0};
};

inline constinit FileSettings the_file_settings;
inline constinit FileStatistics the_file_statistics;

}  // namespace ductile::mpi
