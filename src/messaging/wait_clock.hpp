#pragma once

#include <atomic>

#include "base/pinned.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Adds up how long one thread of the process waits, for `ductile status`. A WaitClock lives for the length
/// of each wait.
///
/// To read the clock twice would slow a short wait. So one in 31 is timed, and stands for the others. The
/// coarse clock serves for that, since the chance that it ticks meanwhile is in proportion to the wait. All
/// long waits are timed.
class WaitClock : Pinned {
 public:
  /// Makes the calling thread the one whose waits are timed.
  static void start();
  /// Any thread may call these.
  static os::Nanoseconds time_since_start();
  static os::Nanoseconds time_waited();

  WaitClock() {
    if (--waits_until_sample == 0) [[unlikely]] {
      begin(Timing::sampled);
    }
  }

  ~WaitClock() {
    if (timing_ != Timing::none) [[unlikely]] {
      end();
    }
  }

  void note_long() {
    if (timing_ != Timing::exact) {
      begin(Timing::exact);
    }
  }

 private:
  enum class Timing : std::uint8_t { none, sampled, exact };

  void begin(Timing timing);
  void end();

  [[gnu::tls_model("initial-exec")]] static inline constinit thread_local std::uint32_t waits_until_sample =
      0;

  Timing timing_ = Timing::none;
  os::Nanoseconds since_ = 0;
};

}  // namespace ductile::messaging
