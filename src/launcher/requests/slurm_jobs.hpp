#pragma once

// Reaching, from a login node, the jobs whose mpiexec runs in one of the user's Slurm jobs. The command runs
// once more there, in a step of its own.

#include <optional>
#include <string>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

struct AllocatedJob {
  JobSummary summary;
  /// Slurm's id as squeue shows it, such as 7, 7_2 or 7+1, and as a plain number.
  std::string shown_id;
  std::string id;
  std::string node;
};

/// Empty where there is no Slurm.
std::vector<AllocatedJob> list_allocated_jobs();
/// The job of that name, or the one in the Slurm job of that id. It fails if there are several.
std::optional<AllocatedJob> find_allocated_job(const std::string& name_or_id);
/// Replaces this process by `ductile` with these words, on the job's node.
[[noreturn]] void run_beside(const AllocatedJob& job, const Words& words);

/// The process `ductile allocated`, which prints this host's jobs that are in its own Slurm job.
int print_jobs_of_own_allocation();

}  // namespace ductile::launcher
