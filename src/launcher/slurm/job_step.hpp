#pragma once

// Running agents and ranks in job steps, which is what srun starts.

#include <string>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// The name of this launcher's steps. Another mpiexec in the same allocation has another.
std::string own_step_name();
/// Runs a command on a node of an allocation, with all its processors and beside whatever else runs there.
Words srun_command(const HostEntry& node, const Words& command);

/// The launcher's variables without those by which Slurm's commands would take on its own job's shape, or
/// squeue would leave something out.
Environment environment_for_slurm();

/// Slurm may send its warning to every process of a step, and that must not kill the ranks that it is meant
/// to save. So new processes start with the signal ignored. A SignalWatch still reports it.
void ignore_signal_in_ranks(int warning);
/// What srun has set for this node alone, for the ranks that run here.
Environment variables_of_own_node();

}  // namespace ductile::launcher
