#pragma once

namespace ductile::launcher {

/// `ductile run-tasks`: the mpiexec of a direct launch. `root` is its socket to the stand-in that has started
/// it. Returns the job's status.
int run_job_of_tasks(int root);

}  // namespace ductile::launcher
