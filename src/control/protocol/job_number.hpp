#pragma once

// A job holds its number as the name of a socket, on which other jobs of the user can reach its launcher.

#include <vector>

#include "base/ids.hpp"
#include "os/descriptor.hpp"

namespace ductile::control {

struct NumberClaim {
  JobNumber number{};
  /// The socket is not listening yet. It is empty if the number is taken: the job runs, but cannot connect to
  /// others.
  os::Descriptor socket;
};

/// Takes a free number at random, so that one is seldom used again soon.
NumberClaim claim_job_number();
NumberClaim claim_job_number(JobNumber wanted);

/// Empty if no job with a launcher has that number, or if it takes no call within a second.
os::Descriptor connect_to_job_number(JobNumber job);
std::vector<JobNumber> list_job_numbers();

}  // namespace ductile::control
