#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <limits>

namespace ductile::os {

using Nanoseconds = std::int64_t;

inline constexpr Nanoseconds microsecond = 1000;
inline constexpr Nanoseconds millisecond = 1000 * microsecond;
inline constexpr Nanoseconds second = 1000 * millisecond;
inline constexpr Nanoseconds never = std::numeric_limits<Nanoseconds>::max();

namespace detail {
inline constinit std::atomic<Nanoseconds> clock_offset{0};

/// The C library's own clock_gettime. In a process that can be saved, that name is redirected to a function
/// which adds the offset itself (image/hooks/clocks.hpp).
using ClockReader = int(clockid_t, timespec*);
inline constinit ClockReader* host_clock_gettime = ::clock_gettime;
}  // namespace detail

/// What `now` adds to the host's clock. It is 0 until a restart, where it lets the job's time go on from the
/// checkpoint, whatever the new host's clock reads.
inline Nanoseconds clock_offset() {
  return detail::clock_offset.load(std::memory_order_relaxed);
}

inline void set_clock_offset(Nanoseconds offset) {
  detail::clock_offset = offset;
}

/// A monotonic clock that the job's ranks on a host share. CLOCK_MONOTONIC_COARSE is the same, as of the
/// kernel's last tick.
inline Nanoseconds now(clockid_t clock = CLOCK_MONOTONIC) {
  while (true) {
    const Nanoseconds offset = clock_offset();
    timespec time{};
    detail::host_clock_gettime(clock, &time);
    // The process may have been restored in between.
    if (offset == clock_offset()) [[likely]] {
      return time.tv_sec * second + time.tv_nsec + offset;
    }
  }
}

}  // namespace ductile::os
