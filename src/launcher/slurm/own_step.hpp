#pragma once

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// For an mpiexec that srun has started, perhaps by way of a shell, and that is to use the allocation.
///
/// It fails if it is one of several tasks, each of which would start the job. In a shell of `srun --pty`,
/// which is bound to one task's processors, it takes all that the allocation has on this node, or warns that
/// it cannot.
void settle_into_own_step(const Options& options);

}  // namespace ductile::launcher
