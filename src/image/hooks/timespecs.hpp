#pragma once

#include <algorithm>
#include <ctime>
#include <limits>
#include <tuple>

#include "os/clock.hpp"

namespace ductile::image {

/// Some 140 years, beyond which a sum of nanoseconds could overflow.
inline constexpr time_t most_seconds = std::numeric_limits<os::Nanoseconds>::max() / os::second / 2;

inline os::Nanoseconds to_nanoseconds(const timespec& time) {
  return std::min(time.tv_sec, most_seconds) * os::second + time.tv_nsec;
}

/// A negative time becomes 0.
inline timespec to_timespec(os::Nanoseconds time) {
  return {std::max<os::Nanoseconds>(time, 0) / os::second, std::max<os::Nanoseconds>(time, 0) % os::second};
}

/// False for a time that is malformed, or that stands for never. Those go to the kernel as they are.
inline bool is_ordinary(const timespec& time) {
  return time.tv_sec >= 0 && time.tv_sec < most_seconds && time.tv_nsec >= 0 && time.tv_nsec < os::second;
}

/// The time among the arguments of a wait.
template <class... Arguments>
const timespec* time_among(Arguments... arguments) {
  return std::get<const timespec*>(std::tuple(arguments...));
}

/// Calls `function` with the arguments of a wait, but with another time.
template <class... Arguments>
int call_with_time(const timespec* time, int (*function)(Arguments...), Arguments... arguments) {
  std::tuple changed(arguments...);
  std::get<const timespec*>(changed) = time;
  return std::apply(function, changed);
}

}  // namespace ductile::image
