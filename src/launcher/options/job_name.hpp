#pragma once

#include <string>

namespace ductile::launcher {

/// Fails unless a job can have this name.
void check_job_name(const std::string& name);

/// The name that a job of this program gets, unless it is taken.
std::string default_job_name(const std::string& program);

}  // namespace ductile::launcher
