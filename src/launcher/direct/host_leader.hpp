#pragma once

#include <functional>
#include <list>

#include "launcher/cluster/task_messages.hpp"
#include "launcher/loop/packet_channel.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// Joins the stand-ins of one host to the root, and starts the host's agent whenever mpiexec asks.
class HostLeader : Pinned {
 public:
  HostLeader(const SpawnContext& spawn_context, os::Descriptor listener,
             std::function<void(ToRoot)> tell_root);

  void hear(const FromRoot& message);
  /// The stand-ins then end as soon as their agent has.
  void lose_root();
  bool have_members_left() const { return members_.empty(); }

 private:
  void accept();
  void serve(std::list<std::optional<PacketChannel>>::iterator member);
  void start_agent(const StartAgent& order);

  SpawnContext spawn_context_;
  std::function<void(ToRoot)> tell_root_;
  os::Descriptor listener_;
  std::optional<DescriptorWatch> listener_watch_;
  std::list<std::optional<PacketChannel>> members_;
  Processors processors_;
  std::optional<HelperProcess> agent_;
  std::optional<TasksOver> end_;
};

}  // namespace ductile::launcher
