#pragma once

#include <string>

#include "base/function_ref.hpp"
#include "launcher/requests/status_client.hpp"

namespace ductile::launcher {

/// Prints the job's status each second, until it ends. If `redraws` and the output is a terminal, each takes
/// the place of the one before.
void watch_job(const JobStatus& first, FunctionRef<std::string(const JobStatus&)> describe, bool redraws);

}  // namespace ductile::launcher
