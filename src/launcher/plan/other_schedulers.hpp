#pragma once

#include <vector>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// The hosts that PBS, LSF or Grid Engine has allocated to the batch job in which the launcher runs, if any.
std::vector<HostEntry> hosts_of_other_scheduler();

}  // namespace ductile::launcher
