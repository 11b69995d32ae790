#pragma once

#include <string>

#include "launcher/report/job_profile.hpp"

namespace ductile::launcher {

/// Time by rank, and who sends how much to whom, as HTML for the report's page, which has the styles. It is
/// empty for an empty profile.
std::string draw_profile(const JobProfile& profile);

}  // namespace ductile::launcher
