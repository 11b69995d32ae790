#pragma once

// What `ductile jobs` and `ductile status` print for people.

#include <string>
#include <vector>

#include "launcher/requests/status_client.hpp"
#include "launcher/status/rank_groups.hpp"

namespace ductile::launcher {

std::string jobs_as_table(const std::vector<JobSummary>& jobs);
std::string jobs_as_names(const std::vector<JobSummary>& jobs);
std::string status_as_table(const JobStatus& status, Grouping grouping);

}  // namespace ductile::launcher
