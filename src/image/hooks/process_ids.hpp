#pragma once

// A program may keep its pid across a restart, and signal itself by it. That pid is then free, or belongs to
// another process. So `kill` and `sigqueue` are redirected, and turn an old pid into the present one.

#include <sys/types.h>

#include "image/hooks/redirection.hpp"

namespace ductile::image {

Redirections process_id_redirections();

/// Call it in a restored process, before its threads run.
void note_former_pid(pid_t pid);

/// The pid that the latest restart gave, or 0. A forked child sees its parent's.
pid_t restored_pid();

/// False before the first restart, and in a forked child.
bool is_restored_process();

/// The restored process's present pid if `pid` is one of its earlier pids and no child has it now. Otherwise
/// `pid`.
pid_t current_pid_for(pid_t pid);

}  // namespace ductile::image
