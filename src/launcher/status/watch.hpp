#pragma once

#include <string>

#include "base/function_ref.hpp"
#include "launcher/requests/status_client.hpp"

namespace ductile::launcher {

/// `ductile status --watch`: prints the status each second, until the job ends. If `redraws` is set and the
/// output is a terminal, each status replaces the one before.
void watch_job(const JobStatus& first, FunctionRef<std::string(const JobStatus&)> describe, bool redraws);

}  // namespace ductile::launcher
