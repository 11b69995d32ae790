#pragma once

// The kernel reads the owner's thread id in two kinds of mutex. A restored thread writes its old id there,
// which the kernel does not know (thread_ids.hpp). Without the following, the waiters of both kinds would
// hang.
//
// - When its owner ends, a robust mutex is given the kernel's id of that thread. A process that is killed
//   cannot do that, so a robust mutex that is shared between processes prevents checkpoints.
// - Priority inheritance does nothing without real-time threads. A process that cannot have any gets a plain
//   mutex instead. In other processes, such a mutex prevents checkpoints.

#include "image/capture_context.hpp"
#include "image/hooks/redirection.hpp"

namespace ductile::image {

/// It also creates the key by which a thread hands over its robust mutexes, so call it once.
Redirections mutex_redirections();

/// A thread calls this if its id in the C library differs from the kernel's. It does not allocate.
void hand_over_robust_mutexes_at_exit();

/// Fails if the process has a mutex that would not work after a restart.
void refuse_unrestorable_mutexes(CaptureContext& context);

}  // namespace ductile::image
