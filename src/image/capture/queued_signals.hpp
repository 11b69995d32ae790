#pragma once

#include <csignal>
#include <cstdint>
#include <span>

namespace ductile::image {

/// Pending signals with their siginfo. /proc gives only their numbers, and a timer's signal is of no use
/// without its value. The only way to read the siginfo is to take the signal, on a thread that could receive
/// it.
struct QueuedSignals {
  enum class Target : std::uint8_t { this_thread, process };

  /// Takes the pending signals of `numbers`, as far as there is room, and queues them again.
  void copy(Target target);

  void queue(Target target) const;

  std::uint64_t numbers = 0;
  /// Before `copy` this is the room for the signals. Afterwards it holds those that were found.
  std::span<siginfo_t> signals;
};

}  // namespace ductile::image
