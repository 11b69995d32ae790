#pragma once

#include <functional>

#include "launcher/cluster/remote_host.hpp"
#include "launcher/cluster/task_messages.hpp"
#include "launcher/loop/packet_channel.hpp"
#include "launcher/slurm/allocation.hpp"

namespace ductile::launcher {

/// Starts the agents of a direct launch, by way of the stand-ins.
class TaskHosts : Pinned {
 public:
  /// `find` takes an agent's id, and gives null if that agent is no longer wanted.
  TaskHosts(EventLoop& loop, const DirectLaunch& launch, std::function<RemoteHost*(std::uint64_t)> find)
      : hosts_(launch.hosts),
        find_(std::move(find)),
        root_(loop, os::Descriptor(launch.root), [this] { serve(); }) {}

  bool has(const std::string& name) const { return hosts_.contains(name); }

  void start(RemoteHost& host, const std::string& name, const Bootstrap& bootstrap) {
    root_.send(wire::encode(StartAgent{name, bootstrap.agent_id, encode_bootstrap(bootstrap)}));
    host.await_agent(nullptr, bootstrap.agent_id, !slurm_variable("SLURM_JOB_ID").empty());
  }

 private:
  /// If the root ends, the kernel kills mpiexec.
  void serve() {
    root_.receive_all([this](os::Packet& packet) {
      const auto end = wire::decode<AgentEnded>(packet.bytes);
      if (RemoteHost* host = find_(end.agent_id); host != nullptr && !host->address()) {
        host->lose(end.last_words.empty() ? "its agent has ended without a word" : end.last_words);
      }
      return true;
    });
  }

  std::set<std::string> hosts_;
  std::function<RemoteHost*(std::uint64_t)> find_;
  PacketChannel root_;
};

}  // namespace ductile::launcher
