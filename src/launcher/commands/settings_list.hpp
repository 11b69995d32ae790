#pragma once

// What `ductile settings` prints. The build makes the man pages and the shell's completion from the JSON.

#include <string>
#include <vector>

#include "launcher/commands/subcommand.hpp"

namespace ductile::launcher {

std::string settings_as_text(const std::vector<Subcommand>& subcommands);
std::string settings_as_json(const std::vector<Subcommand>& subcommands);

}  // namespace ductile::launcher
