#include "launcher/slurm/node_allocator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/error_of.hpp"
#include "control/protocol/job_plan.hpp"
#include "launcher/common/text.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/job_step.hpp"

namespace ductile::launcher {
namespace {

/// Allocates nodes as a new job, for the time that the launcher's job has left, and with the GPUs of its
/// first node. The arguments are the launcher's job, the number of nodes, and further flags for salloc.
constexpr const char* allocating_script = R"(job=$1 nodes=$2; shift 2
left=$(squeue --noheader --jobs="$job" --format=%L) || exit
gpus=$(scontrol show job --details "$job" | sed -n 's/.* GRES=\(gpu[^(]*\).*/--gres=\1/p' | head -n 1)
exec salloc --nodes="$nodes" --time="$left" $gpus --no-kill --job-name=ductile "$@" sh -c \
  'echo "$SLURM_JOB_ID $SLURM_JOB_NODELIST $SLURM_JOB_CPUS_PER_NODE $SLURM_TASKS_PER_NODE"; exec cat')";

/// Shrinks a job. The arguments are the job, and the nodes to take from it, one on each line. It asks Slurm
/// which nodes the job has, since Slurm removes those that are down. It runs in /proc, where scontrol cannot
/// leave its scripts for the new size. It tries twice, since scontrol refuses while the last change is on its
/// way to the accounting database.
constexpr const char* shrinking_script = R"(cd /proc
nodes=$(squeue --noheader --jobs="$1" --format=%N) || exit
kept=$(scontrol show hostnames "$nodes" | grep -vxF -e "$2" | paste -sd, -)
for attempt in 1 2; do
  refusal=$(scontrol update JobId="$1" NodeList="${kept:?no node would be left}" 2>&1) && exit
done
echo "$refusal" >&2)";

/// Lists the steps that run on some nodes. The arguments are the job, the nodes, and the name of the
/// launcher's own steps, which may still be ending and are left out. So is Slurm's step "extern", which is on
/// every node. It prints the nodes, id and name of one step for each list of nodes, and then "end" to show
/// that the list is whole.
constexpr const char* step_listing_script = R"(
steps=$(squeue --noheader --all --steps --jobs="$1" --nodelist="$2" --format='%N|%i|%j') || exit
printf '%s\n' "$steps" | awk -F'|' -v own="$3" '$1 != "" && $2 !~ /[.]extern$/ && $3 != own && !seen[$1]++' &&
echo end)";

/// A step on each node that has one, as "7.2 (name)", from what step_listing_script has printed.
std::map<std::string, std::string> steps_by_node(const std::string& listing) {
  std::vector<std::string> lines = split(listing, "\n");
  if (lines.empty() || lines.back() != "end") {
    fail(ErrorClass::other, "squeue has given no list of steps");
  }
  lines.pop_back();
  std::map<std::string, std::string> steps;
  for (const std::string& line : lines) {
    std::vector<std::string> fields = split(line, "|");
    fields.resize(3);
    for (const std::string& node : expand_node_list(fields[0])) {
      steps.emplace(node, fmt::format("{} ({})", fields[1], fields[2]));
    }
  }
  return steps;
}

}  // namespace

NodeAllocator::NodeAllocator(const SpawnContext& spawn_context, std::function<void(const std::string&)> warn)
    : spawn_context_(spawn_context), warn_(std::move(warn)) {
  for (const HostEntry& node : nodes_of_own_allocation()) {
    allocations_[node.slurm_job].nodes[node.name] = node;
  }
}

HostEntry NodeAllocator::claim(HostEntry host) {
  for (auto& [job, allocation] : allocations_) {
    for (const auto& [name, node] : allocation.nodes) {
      if (control::name_one_host(name, host.name)) {
        allocation.unwanted.erase(name);
        allocation.unreported.erase(name);
        const std::optional<std::uint32_t> slots = host.slots ? host.slots : node.slots;
        host = node;
        host.slots = slots;
      }
    }
  }
  return host;
}

void NodeAllocator::request(control::ClientId client, std::uint32_t nodes, Outcome outcome) {
  const std::vector<HostEntry> own = nodes_of_own_allocation();
  if (own.empty() || own.front().slurm_job.empty()) {
    fail(ErrorClass::other,
         "--add-nodes needs a job that runs in a Slurm allocation; name hosts with --add-host");
  }
  std::set<std::string> held;
  for (const auto& [job, allocation] : allocations_) {
    for (const auto& [name, node] : allocation.nodes) {
      held.insert(name);
    }
  }
  Words command{"sh",
                "-c",
                allocating_script,
                "sh",
                exact_name_of(own.front().slurm_job),
                std::to_string(nodes),
                fmt::format("--ntasks-per-node={}", *own.front().slots)};
  if (!held.empty()) {
    command.push_back(fmt::format("--exclude={}", fmt::join(held, ",")));
  }
  for (const auto& [flag, variable] : {std::pair{"account", "SLURM_JOB_ACCOUNT"},
                                       {"partition", "SLURM_JOB_PARTITION"},
                                       {"qos", "SLURM_JOB_QOS"},
                                       {"cpus-per-task", "SLURM_CPUS_PER_TASK"},
                                       {"mem", "SLURM_MEM_PER_NODE"},
                                       {"mem-per-cpu", "SLURM_MEM_PER_CPU"}}) {
    if (const char* value = std::getenv(variable)) {
      command.push_back(fmt::format("--{}={}", flag, value));
    }
  }
  requests_[client] = {std::make_unique<HelperProcess>(spawn_context_, command, environment_for_slurm(),
                                                       [this, client] { check_request(client); }),
                       std::move(outcome)};
}

void NodeAllocator::check_request(control::ClientId client) {
  const auto waiting = requests_.find(client);
  if (waiting == requests_.end() ||
      !(waiting->second.salloc->has_ended() || waiting->second.salloc->output().ends_with('\n'))) {
    return;
  }
  PendingAllocation request = std::move(requests_.extract(waiting).mapped());
  std::vector<std::string> words = split(request.salloc->output(), " \n");
  std::vector<HostEntry> nodes;
  words.resize(4);
  error_of([&] { nodes = nodes_of_allocation(words[0], words[1], words[3], words[2]); });
  if (request.salloc->has_ended() || nodes.empty()) {
    return request.outcome({}, "Slurm has given no nodes: " + request.salloc->last_errors());
  }
  Allocation& allocation = allocations_[words[0]] = {std::move(request.salloc)};
  for (const HostEntry& node : nodes) {
    allocation.nodes[node.name] = node;
  }
  request.outcome(nodes, {});
}

void NodeAllocator::give_back(const HostEntry& node) {
  const auto allocation = allocations_.find(node.slurm_job);
  if (allocation == allocations_.end() || !allocation->second.nodes.contains(node.name) ||
      !allocation->second.unwanted.insert(node.name).second) {
    return;
  }
  if (allocation->second.unwanted.size() == allocation->second.nodes.size()) {
    // The allocation can end as a whole, with the nodes that have had to stay so far.
    allocation->second.unreported = allocation->second.unwanted;
    update_timer_.start(0);
    return;
  }
  allocation->second.unreported.insert(node.name);
  // Nodes that go at about the same time go in one update: without an accounting database, Slurm 22.05
  // shrinks a job only once.
  update_timer_.start(os::second);
}

void NodeAllocator::give_back_lost(const HostEntry& node) {
  if (const auto allocation = allocations_.find(node.slurm_job);
      allocation != allocations_.end() && allocation->second.salloc) {
    give_back(node);
  }
}

void NodeAllocator::run_next_update() {
  const auto due =
      std::ranges::find_if(allocations_, [](const auto& entry) { return !entry.second.unreported.empty(); });
  if (due == allocations_.end() || script_) {
    return;
  }
  const std::set<std::string> nodes = std::exchange(due->second.unreported, {});
  run_script(step_listing_script,
             {exact_name_of(due->first), fmt::format("{}", fmt::join(nodes, ",")), own_step_name()},
             [this, nodes, job = due->first](const ScriptResult& steps) {
               release(job, idle_among(job, nodes, steps));
             });
}

std::set<std::string> NodeAllocator::idle_among(const std::string& job, const std::set<std::string>& nodes,
                                                const ScriptResult& steps) {
  std::map<std::string, std::string> step_on;
  const std::optional<Error> error = error_of([&] { step_on = steps_by_node(steps.output); });
  std::set<std::string> idle;
  for (const std::string& node : nodes) {
    if (!allocations_.at(job).unwanted.contains(node)) {
      continue;
    }
    if (error) {
      warn_(fmt::format(
          "warning: {} stays in the allocation {}, because Slurm does not say what else runs there: {}", node,
          job, steps.last_errors.empty() ? error->what() : steps.last_errors));
    } else if (const auto step = step_on.find(node); step != step_on.end()) {
      warn_(
          fmt::format("warning: {} stays in the allocation {}, because giving it back would kill the step {}",
                      node, job, step->second));
    } else {
      idle.insert(node);
    }
  }
  return idle;
}

void NodeAllocator::release(const std::string& job, const std::set<std::string>& nodes) {
  if (nodes.size() == allocations_.at(job).nodes.size()) {
    allocations_.erase(job);
    return;
  }
  if (nodes.empty()) {
    return;
  }
  run_script(shrinking_script, {exact_name_of(job), fmt::format("{}", fmt::join(nodes, "\n"))},
             [this, job, nodes](const ScriptResult& reply) {
               if (!reply.last_errors.empty()) {
                 return warn_(fmt::format("warning: Slurm does not take back {} from the allocation {}: {}",
                                          fmt::join(nodes, ", "), job, reply.last_errors));
               }
               Allocation& allocation = allocations_.at(job);
               for (const std::string& name : nodes) {
                 allocation.nodes.erase(name);
                 allocation.unwanted.erase(name);
                 allocation.unreported.erase(name);
               }
             });
}

void NodeAllocator::run_script(const char* script, const Words& arguments,
                               const std::function<void(const ScriptResult&)>& then) {
  const auto finish = [this, then](const ScriptResult& reply) {
    then(reply);
    update_timer_.start(0);
  };
  Words command{"sh", "-c", script, "sh"};
  command.insert(command.end(), arguments.begin(), arguments.end());
  const auto error = error_of([&] {
    script_ =
        std::make_unique<HelperProcess>(spawn_context_, command, environment_for_slurm(), [this, finish] {
          if (script_->has_ended()) {
            const std::unique_ptr<HelperProcess> ended = std::move(script_);
            finish({ended->output(), ended->last_errors()});
          }
        });
  });
  if (error) {
    finish({{}, error->what()});
  }
}

}  // namespace ductile::launcher
