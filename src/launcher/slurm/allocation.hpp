#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// "n[01-03,7],gpu" is n01, n02, n03, n7 and gpu.
std::vector<std::string> expand_node_list(std::string_view list);
/// "2(x3),1" is 2, 2, 2 and 1.
std::vector<std::uint32_t> expand_counts(std::string_view counts);

/// An allocation's nodes, from the texts that Slurm puts in a job's variables.
std::vector<HostEntry> nodes_of_allocation(const std::string& job, std::string_view nodes,
                                           std::string_view tasks, std::string_view processors);
/// The nodes of the allocation in which the launcher runs. None outside Slurm.
std::vector<HostEntry> nodes_of_own_allocation();

}  // namespace ductile::launcher
