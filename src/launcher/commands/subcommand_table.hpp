#pragma once

#include <vector>

#include "launcher/commands/subcommand.hpp"

namespace ductile::launcher {

/// The commands of `ductile` that are meant for users. ductile_main.cpp handles the internal ones, such as
/// `ductile agent`.
const std::vector<Subcommand>& list_subcommands();

}  // namespace ductile::launcher
