#pragma once

// What `ductile jobs` and `ductile status` print for people.

#include <string>
#include <vector>

#include "launcher/requests/slurm_jobs.hpp"
#include "launcher/requests/status_client.hpp"

namespace ductile::launcher {

/// Whether each rank gets its own line in a status, or ranks that wait alike share one.
enum class Grouping { none, alike };

std::string jobs_as_table(const std::vector<JobSummary>& jobs, const std::vector<AllocatedJob>& allocated);
std::string jobs_as_names(const std::vector<JobSummary>& jobs);
std::string status_as_table(const JobStatus& status, Grouping grouping);
/// In the folded form that the tools for flame graphs read.
std::string stacks_as_text(const std::vector<StackReport>& stacks);

}  // namespace ductile::launcher
