#pragma once

#include <optional>
#include <vector>

#include "control/protocol/job_plan.hpp"
#include "launcher/agent/agent_sockets.hpp"
#include "launcher/agent/host_plan.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// What the controller and the agents need to start a job, worked out from the options.
struct LaunchPlan {
  control::JobPlan job;
  /// How each host is reached, by its id. It grows when hosts are added.
  std::vector<HostEntry> hosts;
  NetworkOptions network;
  std::optional<int> checkpoint_signal;
  /// The resolver and the sockets are for mpiexec's own agent.
  ProgramResolver resolver;
  AgentSockets sockets;
  std::optional<DirectLaunch> tasks;

  std::uint32_t size() const { return static_cast<std::uint32_t>(job.seats.size()); }
  const std::vector<PortableProgram>& programs() const { return resolver.plan().programs; }
};

std::vector<PortableProgram> make_portable(const Options& options);

/// Fails, before anything runs, if a program or directory cannot be used on this host.
LaunchPlan plan_launch(const Options& options);
/// The plan for a restart. `job` has the saved job's number and ranks.
LaunchPlan plan_relaunch(const Options& options, control::JobPlan job, std::vector<PortableProgram> programs);

}  // namespace ductile::launcher
