#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace ductile::os {

/// False once every thread of that process has ended, whether or not its parent has waited for it.
bool has_running_thread(pid_t process);

/// Whether an entry of the environment that the process was started with begins with `start`. It is false for
/// another user's process, such as Slurm's daemon.
bool was_started_with_prefix(pid_t process, std::string_view start);

/// The same for a whole "NAME=value".
inline bool was_started_with(pid_t process, std::string_view assignment) {
  return was_started_with_prefix(process, std::string(assignment) + '\0');
}

}  // namespace ductile::os
