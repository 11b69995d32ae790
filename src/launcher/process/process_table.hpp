#pragma once

// What /proc says of other processes.

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ductile::launcher {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  /// The kernel's letter: R, S, T, Z and so on.
  char state = '?';
};

std::optional<ProcessEntry> look_up_process(pid_t pid);
std::vector<ProcessEntry> list_processes();
/// Much quicker than `list_processes`, but it may miss a child while another ends.
std::vector<pid_t> list_children_quickly(pid_t parent);

/// As "'bash' with pid 4711".
std::string name_of_process(pid_t pid);

/// The status that waitpid is going to give for a process that has begun to end, or 0 if that is not known.
int coming_wait_status(pid_t pid);

/// Whether the process was started with this "NAME=value" in its environment.
bool was_started_with(pid_t pid, std::string_view assignment);

}  // namespace ductile::launcher
