#pragma once

#include <string>
#include <vector>

#include "control/protocol/questions.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

/// What to run for that program, with the keys `wdir`, `path` and `env`. By default it starts in the caller's
/// working directory.
control::Command command_from(const std::string& program, const std::vector<std::string>& arguments,
                              const Info* info);

}  // namespace ductile::mpi
