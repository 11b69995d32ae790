#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>

namespace ductile::image {

inline constexpr std::uint32_t largest_tree = 1024;

/// Memory that the processes of one rank's tree share while they are restored. Saved libraries depend on the
/// layout.
struct TreeState {
  struct Process {
    /// As in the ImageHeader.
    pid_t known_pid;
    /// Its parent's restorer sets this.
    std::atomic<pid_t> pid;
    /// Whether it has made the process group that it leads, if any.
    std::atomic<std::uint32_t> has_group;
  };

  std::uint32_t count;
  /// How many are ready to run. None runs before all are.
  std::atomic<std::uint32_t> restored;
  /// The first is the one that the launcher starts.
  std::array<Process, largest_tree> processes;
};

}  // namespace ductile::image
