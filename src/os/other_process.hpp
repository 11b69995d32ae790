#pragma once

#include <sys/types.h>

namespace ductile::os {

/// False once every thread of that process has ended, whether or not its parent has waited for it.
bool has_running_thread(pid_t process);

}  // namespace ductile::os
