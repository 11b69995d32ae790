#pragma once

// The commands of control/protocol/tasks.hpp. Each returns its exit status.

#include "launcher/options/options.hpp"

namespace ductile::launcher {

int run_task(const Words& command);
int adopt_task(const Words& command);

}  // namespace ductile::launcher
