#pragma once

#include <functional>
#include <map>
#include <memory>

#include "launcher/cluster/remote_host.hpp"

namespace ductile::launcher {

/// Starts the agents on Slurm's nodes. Slurm limits a user's requests, so the nodes that are wanted at one
/// time share one job step, if they are of one allocation and have as many GPUs. If Slurm refuses such a
/// step, each node gets its own.
class AgentSteps : Pinned {
 public:
  struct Handlers {
    /// Null if the host is no longer wanted.
    std::function<RemoteHost*(HostId)> find;
    /// Makes a bootstrap, with a new agent id each time.
    std::function<Bootstrap()> make_bootstrap;
  };

  /// If `srun` is not empty, it names the program to run in place of srun.
  AgentSteps(const SpawnContext& spawn_context, std::string srun, Handlers handlers)
      : spawn_context_(spawn_context), srun_(std::move(srun)), handlers_(std::move(handlers)) {}

  /// The agent is started from the event loop.
  void request(HostId host, const HostEntry& node);

 private:
  using Nodes = std::map<std::string, HostId>;

  struct Allocation {
    Nodes wanted;
    Nodes refused_together;
    /// scontrol, which tells each node's GPUs.
    std::unique_ptr<HelperProcess> query;
  };

  void start_wanted();
  void start_step(const std::string& job, const Nodes& nodes, std::optional<std::uint32_t> gpus);
  void review_step(const HelperProcess& srun, const std::string& job, const Nodes& nodes);

  SpawnContext spawn_context_;
  std::string srun_;
  Handlers handlers_;
  std::map<std::string, Allocation> allocations_;
  Timer turn_{spawn_context_.loop, [this] { start_wanted(); }};
};

}  // namespace ductile::launcher
