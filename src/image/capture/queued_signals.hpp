#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <cstdint>
#include <span>

#include "image/raw_calls.hpp"

namespace ductile::image {

/// Pending signals with their siginfo. /proc gives only their numbers, and a timer's signal is of no use
/// without its value. The only way to read the siginfo is to take the signal, on a thread that could receive
/// it.
struct QueuedSignals {
  enum class Target : std::uint8_t { this_thread, process };

  /// Takes the pending signals of `numbers`, as far as there is room, and queues them again.
  void copy(Target target) {
    const timespec no_time{};
    std::size_t count = 0;
    while (count < signals.size() &&
           ::syscall(SYS_rt_sigtimedwait, &numbers, &signals[count], &no_time, sizeof numbers) > 0) {
      ++count;
    }
    signals = signals.first(count);
    queue(target);
  }

  void queue(Target target) const {
    for (const siginfo_t& signal : signals) {
      if (target == Target::this_thread) {
        try_to_queue_signal(own_thread_id(), signal);
      } else if (call_kernel(SYS_rt_sigqueueinfo, os::real_pid(), signal.si_signo, &signal) != 0) {
        // Only the first thread may queue one that says it came from `kill`.
        call_kernel(SYS_kill, os::real_pid(), signal.si_signo);
      }
    }
  }

  std::uint64_t numbers = 0;
  /// Before `copy` this is the room for the signals. Afterwards it holds those that were found.
  std::span<siginfo_t> signals;
};

}  // namespace ductile::image
