#pragma once

// The socket on which a job takes requests from the `ductile` command. It is named after the job, so a job's
// name is unique among one user's jobs on a host, and is free again the moment that the launcher ends.

#include <string>
#include <vector>

#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// How long the `ductile` command waits for a launcher that should answer at once.
inline constexpr os::Nanoseconds launcher_answer_time = 3 * os::second;

struct ClaimedName {
  std::string name;
  os::Descriptor listener;
};

/// Listens under the name `wanted`, or if that is empty, under a free name made from the program's.
ClaimedName claim_job_name(const std::string& wanted, const std::string& program);

/// Empty if no such job runs. Fails if the job does not accept the connection in time.
os::Descriptor connect_to_job(const std::string& name);

/// In alphabetical order.
std::vector<std::string> list_job_names();

}  // namespace ductile::launcher
