#pragma once

#include <vector>

#include "launcher/commands/subcommand.hpp"

namespace ductile::launcher {

/// All that are meant for users.
const std::vector<Subcommand>& list_subcommands();

}  // namespace ductile::launcher
