#pragma once

// The commands that ask a running job for a change, and wait until it is made.

#include <string>

#include "launcher/requests/messages.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

/// `ductile resize`. Returns when the job has taken the change. Fails, saying why, if it does not or if the
/// time runs out.
void resize_job(const std::string& name, const AskWithHosts& change, os::Nanoseconds time_limit);

/// `ductile evacuate`. It has no time limit, since an evacuation is not withdrawn once it has begun.
void evacuate_job(const std::string& name, const AskWithHosts& change);

/// `ductile checkpoint`. It returns the line to print, once the checkpoint is durable and a job that stops
/// has ended.
std::string checkpoint_job(const std::string& name, bool stops);

}  // namespace ductile::launcher
