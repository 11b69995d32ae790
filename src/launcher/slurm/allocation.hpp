#pragma once

#include <optional>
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
/// Those of the allocation in which the launcher runs, if it runs in one.
std::vector<HostEntry> nodes_of_own_allocation();

/// The name of this launcher's steps. Another mpiexec in the same allocation has another.
std::string own_step_name();
/// Runs a command on a node of an allocation, with all its processors and beside whatever else runs there.
Words srun_command(const HostEntry& node, const Words& command);

/// The launcher's variables without those by which Slurm's commands would take on its own job's shape, or
/// squeue would leave something out.
Environment environment_for_slurm();

/// Slurm may send its warning to every process of a step, and that must not kill the ranks that it is meant
/// to save. So new processes start with the signal ignored. A SignalWatch still reports it.
void shield_ranks_from(int warning);
/// What srun has set for this node alone, for the ranks that run here.
Environment variables_of_own_node();

}  // namespace ductile::launcher
