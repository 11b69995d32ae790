#pragma once

#include <array>

namespace ductile::transport::fabric {

struct Setting {
  const char* name;
  const char* value;
};

/// The variables that a process must have before it loads libfabric. The launcher sets them, since `setenv`
/// could move the environment under the program's threads.
inline constexpr std::array settings{
    // Libraries that libfabric links would take over the program's signals.
    Setting{"IPATH_NO_BACKTRACE", "1"},
    Setting{"HFI_NO_BACKTRACE", "1"},
    // libfabric's own cache of registrations would hook the program's allocator, or keep a thread for good.
    Setting{"FI_MR_CACHE_MONITOR", "disabled"},
    Setting{"FI_MR_CACHE_MAX_COUNT", "0"},
    // These providers would report a send as complete while they still hold its bytes.
    Setting{"FI_TCP_STAGING_SBUF_SIZE", "0"},
    Setting{"FI_NET_STAGING_SBUF_SIZE", "0"},
};

}  // namespace ductile::transport::fabric
