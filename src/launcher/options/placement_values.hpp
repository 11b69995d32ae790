#pragma once

// The values of the flags for mapping and binding, in the forms of MPICH and Open MPI. `what` names the flag
// in the message with which wrong usage fails.

#include <string_view>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// As "0-3,8", in the order given.
std::vector<std::uint32_t> parse_number_list(std::string_view what, std::string_view text);

/// As "core", "core:2" or "user:0+1,2+3".
void parse_binding(std::string_view what, std::string_view text, PlacementOptions& placement);
/// As "socket", "ppr:2:numa:PE=4" or "rankfile:file=ranks".
void parse_mapping(std::string_view what, std::string_view text, PlacementOptions& placement);
bool names_rank_file(std::string_view mapping);
void parse_ranking(std::string_view what, std::string_view text, PlacementOptions& placement);

}  // namespace ductile::launcher
