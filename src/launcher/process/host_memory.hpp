#pragma once

#include "base/ids.hpp"

namespace ductile::launcher {

/// The host's memory, or the limit of the launcher's control group if that is less.
Bytes usable_memory();
/// How much more the job could take on this host now, without swapping or being killed.
Bytes spare_memory();
Bytes spare_swap();

}  // namespace ductile::launcher
