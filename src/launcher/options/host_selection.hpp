#pragma once

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Settles which hosts the job and each of its programs have, once all flags are read. Hosts that are named
/// only before the first program are the whole job's. If -H names only hosts of a host file, it selects among
/// them, as in Open MPI.
void settle_hosts(Options& options);

}  // namespace ductile::launcher
