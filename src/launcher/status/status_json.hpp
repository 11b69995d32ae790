#pragma once

// What `ductile jobs` and `ductile status` print for scripts.

#include <string>
#include <vector>

#include "launcher/requests/slurm_jobs.hpp"
#include "launcher/requests/status_client.hpp"

namespace ductile::launcher {

std::string jobs_as_json(const std::vector<JobSummary>& jobs, const std::vector<AllocatedJob>& allocated);
std::string status_as_json(const JobStatus& status);

}  // namespace ductile::launcher
