#pragma once

// A job's name is the name of a socket, so it is unique among one user's jobs on a host, and is free again
// the moment that the launcher ends.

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

/// Takes `wanted`, or if that is empty, a free name made from the program's.
ClaimedName claim_job_name(const std::string& wanted, const std::string& program);

/// Empty if no such job runs. It fails if the job takes no call.
os::Descriptor connect_to_job(const std::string& name);

/// In alphabetical order.
std::vector<std::string> list_job_names();

}  // namespace ductile::launcher
