#pragma once

#include <string>
#include <vector>

#include "control/protocol/questions.hpp"
#include "mpi/object/kind.hpp"

namespace ductile::mpi {

/// What to run for that program, with the keys `wdir`, `path` and `env`. It starts where the caller is now.
control::Command command_from(const std::string& program, const std::vector<std::string>& arguments,
                              const Info* info);

}  // namespace ductile::mpi
