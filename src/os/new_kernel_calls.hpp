#pragma once

// Calls and constants that Linux has gained since 4.18, whose headers the release's build uses. Ductile works
// without them, but must follow a program that makes them. Their numbers are the same on all processors.

namespace ductile::os::new_call {

inline constexpr long io_uring_setup = 425;
inline constexpr long close_range = 436;
inline constexpr long openat2 = 437;
inline constexpr long faccessat2 = 439;
inline constexpr long fchmodat2 = 452;

/// MADV_POPULATE_WRITE and MADV_COLLAPSE.
inline constexpr int advice_to_populate = 23;
inline constexpr int advice_to_collapse = 25;

}  // namespace ductile::os::new_call
