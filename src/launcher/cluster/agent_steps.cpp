#include "launcher/cluster/agent_steps.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/common/files.hpp"
#include "launcher/slurm/allocation.hpp"
#include "launcher/slurm/job_step.hpp"

namespace ductile::launcher {

void AgentSteps::request(HostId host, const HostEntry& node) {
  allocations_[node.slurm_job].wanted[node.name] = host;
  turn_.start(0);
}

void AgentSteps::start_wanted() {
  for (auto& [job, allocation] : allocations_) {
    if (!allocation.query) {
      // Without an answer, the step inherits the job's own request for GPUs.
      error_of([this, &job = job, &query = allocation.query] {
        query = std::make_unique<HelperProcess>(
            spawn_context_, Words{"scontrol", "show", "job", "--details", exact_name_of(job)},
            environment_for_slurm(), [this] { turn_.start(0); });
      });
    }
    if (allocation.query && !allocation.query->has_ended()) {
      continue;
    }
    const auto gpus = count_gpus_of_nodes(allocation.query ? allocation.query->output() : "");
    const auto gpus_of = [&](const std::string& name) {
      return gpus.contains(name) ? std::optional(gpus.at(name)) : std::nullopt;
    };
    for (const auto& node : std::exchange(allocation.refused_together, {})) {
      if (const RemoteHost* host = handlers_.find(node.second);
          host != nullptr && !host->is_lost() && !allocation.wanted.contains(node.first)) {
        start_step(job, {node}, gpus_of(node.first));
      }
    }
    std::map<std::optional<std::uint32_t>, Nodes> steps;
    for (const auto& [name, id] : std::exchange(allocation.wanted, {})) {
      if (const RemoteHost* host = handlers_.find(id); host != nullptr && !host->is_lost()) {
        steps[gpus_of(name)][name] = id;
      }
    }
    for (const auto& [count, nodes] : steps) {
      start_step(job, nodes, count);
    }
  }
}

void AgentSteps::start_step(const std::string& job, const Nodes& nodes, std::optional<std::uint32_t> gpus) {
  Words names;
  std::ranges::transform(nodes, std::back_inserter(names), &Nodes::value_type::first);
  Words command = srun_command(job, names, gpus);
  command.front() = srun_.empty() ? command.front() : srun_;
  command.insert(command.end(), {path_of_ductile(), "agent"});
  Bootstrap bootstrap = handlers_.make_bootstrap();
  bootstrap.is_for_step = true;
  // The hosts own srun, which ends with the last of them.
  const auto step = std::make_shared<std::optional<HelperProcess>>();
  const auto error = error_of([&] {
    step->emplace(spawn_context_, command, environment_for_slurm(),
                  [this, job, nodes, srun = step.get()] { review_step(**srun, job, nodes); });
    write_fully((*step)->input().get(), encode_bootstrap(bootstrap));
  });
  for (const auto& [name, id] : nodes) {
    RemoteHost& host = *handlers_.find(id);
    error ? host.lose(error->what()) : host.await_agent({step, &**step}, bootstrap.agent_id_on(name), true);
  }
}

void AgentSteps::review_step(const HelperProcess& srun, const std::string& job, const Nodes& nodes) {
  const std::set<std::string> failed = find_nodes_of_failed_tasks(srun.errors());
  for (const auto& [name, id] : nodes) {
    RemoteHost* host = handlers_.find(id);
    if (host == nullptr || !host->waits_for(srun)) {
      continue;
    }
    if (failed.contains(name) || (srun.has_ended() && nodes.size() == 1)) {
      host->lose_to_starter("srun");
    } else if (srun.has_ended()) {
      allocations_[job].refused_together[name] = id;
      turn_.start(0);
    }
  }
}

}  // namespace ductile::launcher
