#pragma once

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Reads mpiexec's arguments, and the files and variables that they rely on. Wrong usage fails with status 2.
Options parse_command_line(const Words& arguments);

}  // namespace ductile::launcher
