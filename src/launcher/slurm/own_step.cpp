#include "launcher/slurm/own_step.hpp"

#include <sched.h>

#include <algorithm>
#include <filesystem>

#include "control/protocol/link_messages.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/commands.hpp"
#include "launcher/slurm/job_step.hpp"
#include "os/resources.hpp"

namespace ductile::launcher {
namespace {

bool is_in_interactive_shell() {
  // A rank has the variables of its mpiexec.
  return !slurm_variable("SLURM_PTY_PORT").empty() && slurm_variable(agent_variable).empty();
}

void refuse_to_be_one_of_several_tasks() {
  const std::uint32_t tasks = to_number(slurm_variable("SLURM_STEP_NUM_TASKS")).value_or(1);
  // Only the first task of an interactive step has the terminal.
  if (tasks > 1 && slurm_variable(agent_variable).empty() &&
      !(is_in_interactive_shell() && slurm_variable("SLURM_PROCID") == "0")) {
    fail_usage(
        "srun has started {} tasks, and each would run the whole job; leave srun out, or give each mpiexec "
        "its "
        "own hosts, as with -H localhost",
        tasks);
  }
}

void leave_binding_of_interactive_step() {
  const std::vector<HostEntry> nodes =
      is_in_interactive_shell() ? nodes_of_own_allocation() : std::vector<HostEntry>();
  const auto own = std::ranges::find(nodes, slurm_variable("SLURMD_NODENAME"), &HostEntry::name);
  if (own == nodes.end() || os::allowed_processors().size() >= own->slurm_processors) {
    return;
  }
  // Only a step shows which processors are the job's, in the kernel's numbers.
  Words probe = srun_command(own->slurm_job, {own->name}, 0);
  probe.insert(probe.end(),
               {"--immediate=10", "sed", "-n", "s/^Cpus_allowed_list:[[:space:]]*//p", "/proc/self/status"});
  const Words lines = split(SlurmCommand(probe).finish(), "\n");
  if (!lines.empty()) {
    cpu_set_t processors{};
    for (const std::string& processor : expand_node_list('[' + lines.front() + ']')) {
      CPU_SET(std::stoi(processor), &processors);
    }
    ::sched_setaffinity(0, sizeof processors, &processors);
  }
  if (const std::size_t count = os::allowed_processors().size(); count < own->slurm_processors) {
    tell_user(
        fmt::format("warning: Slurm confines this shell's step to {} of the job's {} processors on {}; start "
                    "the shell with "
                    "srun --whole, or use salloc",
                    count, own->slurm_processors, own->name));
  }
}

}  // namespace

void settle_into_own_step(const Options& options) {
  const PlacementOptions& placement = options.placement;
  for (const Program& program : options.programs) {
    if (std::filesystem::path(program.command.front()).filename() == "srun") {
      fail_usage("mpiexec and srun both start ranks, so one cannot run the other; leave one of them out");
    }
  }
  if (!options.adoption && !placement.ignores_allocation) {
    if (placement.hosts.empty()) {
      refuse_to_be_one_of_several_tasks();
    }
    leave_binding_of_interactive_step();
  }
}

}  // namespace ductile::launcher
