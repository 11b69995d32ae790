#pragma once

#include <string>

#include "launcher/requests/pending_request.hpp"

namespace ductile::launcher {

/// Returns when the job has taken the change. It fails, saying why, if it does not or if the time runs out.
void resize_job(const std::string& name, const AskWithHosts& wish, os::Nanoseconds time_limit);

/// The same for an evacuation, which is not withdrawn once it has begun.
void evacuate_job(const std::string& name, const AskWithHosts& wish);

}  // namespace ductile::launcher
