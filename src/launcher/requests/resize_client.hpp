#pragma once

#include <string>

#include "launcher/requests/pending_request.hpp"

namespace ductile::launcher {

/// `ductile resize`. Returns when the job has taken the change. Fails, saying why, if it does not or if the
/// time runs out.
void resize_job(const std::string& name, const AskWithHosts& change, os::Nanoseconds time_limit);

/// `ductile evacuate`. It has no time limit, since an evacuation is not withdrawn once it has begun.
void evacuate_job(const std::string& name, const AskWithHosts& change);

}  // namespace ductile::launcher
