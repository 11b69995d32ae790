#pragma once

#include <string>

namespace ductile::launcher {

/// `ductile checkpoint`. It returns the line to print, once the checkpoint is durable and a job that stops
/// has ended.
std::string checkpoint_job(const std::string& name, bool stops);

}  // namespace ductile::launcher
