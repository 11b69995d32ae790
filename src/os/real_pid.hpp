#pragma once

#include <sys/types.h>

#include "os/raw_system_call.hpp"

namespace ductile::os {

/// The kernel's id of this process. In a restored process, `getpid` gives the one that it has had before.
inline pid_t real_pid() {
  return static_cast<pid_t>(raw_system_call(SYS_getpid, {}));
}

}  // namespace ductile::os
