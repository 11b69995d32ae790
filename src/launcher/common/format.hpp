#pragma once

// Dates, sizes and durations, written for people.

#include <cstdint>
#include <string>

namespace ductile::launcher {

/// As "2026-12-25T16:20:19Z", from nanoseconds since 1970.
std::string as_date(std::int64_t date);

/// The wall clock, in nanoseconds since 1970.
std::int64_t present_date();

/// As "12.5 MiB".
std::string as_size(std::uint64_t bytes);

/// As "4.2 ms", "12.5 s", "3 min 20 s" or "2 h 5 min".
std::string as_duration(double seconds);

}  // namespace ductile::launcher
