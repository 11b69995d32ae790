#pragma once

// The kernel looks at the owner's id in two kinds of mutex, and a restored thread writes an id there that the
// kernel does not know it by (thread_ids.hpp). Left alone, both kinds would make their waiters hang.
//
// - A robust mutex is given the true id as its owner ends. A process that is killed cannot do that, so a
// robust
//   mutex that is shared between processes prevents checkpoints.
// - Priority inheritance does nothing without real-time threads. A process that cannot have any gets a plain
//   mutex instead. In other processes, such a mutex prevents checkpoints.

#include <vector>

#include "image/hooks/redirection.hpp"
#include "image/workshop.hpp"

namespace ductile::image {

void add_mutex_redirections(std::vector<Redirection>& redirections);

/// For a thread that goes by another id than the kernel's. It does not allocate.
void hand_over_robust_mutexes_at_exit();

/// Gives up if the process has a mutex that would not work after a restart.
void refuse_unrestorable_mutexes(Workshop& workshop);

}  // namespace ductile::image
