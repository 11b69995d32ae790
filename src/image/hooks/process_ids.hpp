#pragma once

// A program may keep its pid through a restart, and signal itself by it. That number is then free, or is some
// other process's, so the functions that send signals are redirected to the restored process.

#include <sys/types.h>

#include <vector>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

void add_process_id_redirections(std::vector<Redirection>& redirections);

/// For a restored process, before its threads run.
void note_former_pid(pid_t pid);

/// The pid that the latest restart gave, or 0. A forked child sees its parent's.
pid_t restored_pid();

/// False before the first restart, and in a forked child.
bool is_restored_process();

/// The restored process's pid if it had `pid` earlier and no child has that now, and otherwise `pid`.
pid_t current_pid_for(pid_t pid);

}  // namespace ductile::image
