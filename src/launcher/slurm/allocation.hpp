#pragma once

#include <map>
#include <set>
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
/// The nodes of the allocation in which the launcher runs, of all its components. None outside Slurm.
std::vector<HostEntry> nodes_of_own_allocation();

/// Empty if it is not set.
std::string slurm_variable(const std::string& name);
/// What means this job alone to squeue and scontrol. Its plain id may mean a whole array or all components.
std::string exact_name_of(const std::string& job);

/// From what `scontrol show job --details` prints. Nodes without GPUs are left out. So are all if the job has
/// asked for GPUs by the node: a step inherits that, and not every cluster takes a request of another kind.
std::map<std::string, std::uint32_t> count_gpus_of_nodes(const std::string& details);
/// From what srun prints on standard error.
std::set<std::string> find_nodes_of_failed_tasks(const std::string& errors);

}  // namespace ductile::launcher
