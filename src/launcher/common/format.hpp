#pragma once

// Dates, sizes and durations, written for people.

#include <fmt/core.h>

#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <ctime>
#include <string>

#include "base/ids.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

inline double in_seconds(os::Nanoseconds time) {
  return static_cast<double>(time) / os::second;
}

/// As "2026-12-25T16:20:19Z", from nanoseconds since 1970.
inline std::string as_date(std::int64_t date) {
  const std::time_t seconds = date / os::second;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&seconds, &parts));
  return text.data();
}

/// The wall clock, in nanoseconds since 1970.
inline std::int64_t present_date() {
  return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

/// As "12.5 MiB".
inline std::string as_size(std::uint64_t bytes) {
  const double mebibytes = static_cast<double>(bytes) / mebibyte;
  return mebibytes < 1024 ? fmt::format("{:.1f} MiB", mebibytes)
                          : fmt::format("{:.1f} GiB", mebibytes / 1024);
}

/// As "4.2 ms", "12.5 s", "3 min 20 s" or "2 h 5 min".
inline std::string as_duration(double seconds) {
  const std::int64_t whole = std::llround(seconds);
  if (seconds < 1) {
    return fmt::format("{:.{}f} ms", seconds * 1000, seconds < 0.01 ? 1 : 0);
  }
  if (whole < 60) {
    return fmt::format("{:.1f} s", seconds);
  }
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

}  // namespace ductile::launcher
