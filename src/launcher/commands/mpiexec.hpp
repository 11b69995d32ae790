#pragma once

#include "launcher/options/options.hpp"

namespace ductile::launcher {

inline constexpr std::string_view mpiexec_usage =
    "mpiexec [FLAG]... PROGRAM [ARGUMENT]... [: [FLAG]... PROGRAM [ARGUMENT]...]...";

/// The command `mpiexec`, `mpirun` or `ductile run`. Prints its own errors, and returns the exit status.
int run_mpiexec(const Words& arguments);

}  // namespace ductile::launcher
