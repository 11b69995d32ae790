#pragma once

#include <csignal>
#include <cstdint>
#include <span>

namespace ductile::image {

/// Pending signals with what they carry. /proc gives only their numbers, and a timer's signal is of no use
/// without its value. Only a thread that could take a signal can see that.
struct QueuedSignals {
  enum class Target : std::uint8_t { this_thread, process };

  /// Takes the pending signals of `numbers`, as far as there is room, and queues them again.
  void copy(Target target);

  void queue(Target target) const;

  std::uint64_t numbers = 0;
  /// Until `copy`, it is the room for them.
  std::span<siginfo_t> signals;
};

}  // namespace ductile::image
