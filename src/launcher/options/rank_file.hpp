#pragma once

#include <string>
#include <vector>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// Reads Open MPI's rank file, whose lines are as "rank 0=n1 slot=1:0-2". It must have each rank from 0 on,
/// once.
std::vector<RankPlace> read_rank_file(const std::string& path);

}  // namespace ductile::launcher
