#pragma once

// Running agents and ranks in job steps, which is what srun starts.

#include <string>

#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// The name of this launcher's steps. Another mpiexec in the same allocation has another.
std::string own_step_name();
/// The srun command line that runs `command` on a node, with all the node's processors and beside whatever
/// else runs there.
Words srun_command(const HostEntry& node, const Words& command);

/// The environment for Slurm's commands. It lacks the variables that would give a new step or job the shape
/// of the launcher's own, or make squeue leave something out.
Environment environment_for_slurm();

/// Slurm may send its signal before the time limit to every process of a step, and that must not kill the
/// ranks that are to be saved. So new processes start with the signal ignored. A SignalWatch still reports
/// it.
void ignore_signal_in_ranks(int signal);
/// The variables that srun sets for this node alone, such as its GPUs. The ranks here get them.
Environment variables_of_own_node();

}  // namespace ductile::launcher
