#pragma once

#include <string>

namespace ductile::launcher {

/// Fails unless a job can have this name.
void check_job_name(const std::string& name);

/// The name of a job that runs this program and has no --job. If it is in use, the job adds a number.
std::string default_job_name(const std::string& program);

}  // namespace ductile::launcher
