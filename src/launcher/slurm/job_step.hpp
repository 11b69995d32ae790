#pragma once

// Running agents and ranks in job steps, which is what srun starts.

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "launcher/options/options.hpp"
#include "launcher/process/own_process.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {

/// The name of this launcher's steps. Another mpiexec in the same allocation has another.
inline std::string own_step_name() {
  return fmt::format("ductile-{}-{}", os::host_name(), ::getpid());
}

/// The srun command line that runs `command` on a node, with all the node's processors and beside whatever
/// else runs there.
inline Words srun_command(const HostEntry& node, const Words& command) {
  Words words{"srun",
              "--jobid=" + node.slurm_job,
              "--nodelist=" + node.name,
              "--nodes=1",
              "--ntasks=1",
              fmt::format("--cpus-per-task={}", node.slurm_processors),
              "--cpu-bind=none",
              "--mem=0",
              "--overlap",
              "--no-kill",
              "--mpi=none",
              "--chdir=/",
              "--job-name=" + own_step_name(),
              "--quiet"};
  words.insert(words.end(), command.begin(), command.end());
  return words;
}

/// The environment for Slurm's commands. It lacks the variables that would give a new step or job the shape
/// of the launcher's own, or make squeue leave something out.
inline Environment environment_for_slurm() {
  Environment environment = own_environment();
  std::erase_if(environment, [](const auto& variable) {
    const std::string& name = variable.first;
    return (name.starts_with("SLURM_") || name.starts_with("SRUN_") || name.starts_with("SQUEUE_")) &&
           !name.starts_with("SLURM_CONF");
  });
  return environment;
}

/// Slurm may send its signal before the time limit to every process of a step, and that must not kill the
/// ranks that are to be saved. So new processes start with the signal ignored. A SignalWatch still reports
/// it.
inline void ignore_signal_in_ranks(int signal) {
  // Linux queues a signal that is blocked, even if it is ignored.
  sigset_t blocked;
  ::sigemptyset(&blocked);
  ::sigaddset(&blocked, signal);
  ::pthread_sigmask(SIG_BLOCK, &blocked, nullptr);
  ::signal(signal, SIG_IGN);
}

/// The variables that srun sets for this node alone, such as its GPUs. The ranks here get them.
inline Environment variables_of_own_node() {
  Environment environment;
  for (const char* name :
       {"SLURMD_NODENAME", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (const char* value = std::getenv(name)) {
      environment[name] = value;
    }
  }
  return environment;
}

}  // namespace ductile::launcher
