#pragma once

// Running agents and ranks in job steps, which is what srun starts.

#include <fmt/format.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <string>

#include "launcher/options/options.hpp"
#include "launcher/process/own_process.hpp"
#include "launcher/slurm/allocation.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {

/// The name of this launcher's steps. Another mpiexec in the same allocation has another.
inline std::string own_step_name() {
  return fmt::format("ductile-{}-{}", os::host_name(), ::getpid());
}

/// srun with its flags for one task on each node, with all the node's processors and beside whatever else
/// runs there. Unless it is given the GPUs of a node, the step inherits the job's request, which may count
/// them for each task or for all nodes.
inline Words srun_command(const std::string& job, const Words& nodes, std::optional<std::uint32_t> gpus) {
  const std::string name = exact_name_of(job);
  const std::size_t plus = name.find('+');
  Words words{"srun",
              "--jobid=" + (plus != std::string::npos ? name.substr(0, plus) : job),
              fmt::format("--nodelist={}", fmt::join(nodes, ",")),
              fmt::format("--nodes={}", nodes.size()),
              fmt::format("--ntasks={}", nodes.size()),
              "--ntasks-per-node=1",
              "--whole",
              "--cpu-bind=none",
              "--mem=0",
              "--overlap",
              "--no-kill",
              "--kill-on-bad-exit=0",
              "--wait=0",
              "--mpi=none",
              "--chdir=/",
              "--job-name=" + own_step_name(),
              "--quiet"};
  if (plus != std::string::npos) {
    words.push_back("--het-group=" + name.substr(plus + 1));
  }
  // In a job with --gpus, Slurm 22.05 refuses --gres for one node, and deals --gpus out unevenly to several.
  if (gpus) {
    words.push_back(*gpus == 0 ? "--gres=none"
                               : (nodes.size() == 1 ? "--gpus=" : "--gres=gpu:") + std::to_string(*gpus));
  }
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
  for (const char* name : {"SLURMD_NODENAME", "SLURM_GPUS_ON_NODE", "GPU_DEVICE_ORDINAL",
                           "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "ZE_AFFINITY_MASK"}) {
    if (const char* value = std::getenv(name)) {
      environment[name] = value;
    }
  }
  return environment;
}

}  // namespace ductile::launcher
