#pragma once

#include <functional>
#include <map>
#include <memory>

#include "control/routing/placement_memo.hpp"
#include "launcher/cluster/bootstrap.hpp"
#include "launcher/cluster/messages.hpp"
#include "launcher/network/secure_channel.hpp"
#include "launcher/output/job_output.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// mpiexec's side of one agent on another host, from its start to its end. Orders are queued until the agent
/// has connected.
class RemoteHost : Pinned {
 public:
  /// Neither handler may destroy this object.
  struct Handlers {
    std::function<void(AgentReport)> report;
    std::function<void(control::Event)> emit;
  };

  RemoteHost(const SpawnContext& spawn_context, JobOutput& output, AgentSetup setup, Handlers handlers)
      : spawn_context_(spawn_context),
        output_(output),
        setup_(std::move(setup)),
        handlers_(std::move(handlers)) {}

  /// Runs ssh. A failure becomes a HostLost event, like any later one.
  void start(const Words& command, const Bootstrap& bootstrap);
  /// Used in place of `start` for an agent that an srun starts. With no `starter`, a task of a direct launch
  /// starts it.
  void await_agent(std::shared_ptr<HelperProcess> starter, std::uint64_t agent_id, bool is_under_slurm);
  /// Once the agent has connected, only its own connections tell whether it lives.
  bool waits_for(const HelperProcess& starter) const { return &starter == starter_.get() && !channel_; }
  /// Gives the host up, with the starter's last error lines as the reason. `name` is the starter's, as "ssh".
  void lose_to_starter(const std::string& name);
  void adopt(std::unique_ptr<SecureChannel> channel, TcpAddress address);
  /// The agent's second connection has come, so its start can no longer time out.
  void note_heartbeat_connection() { has_heartbeats_ = true; }
  void lose(const std::string& reason);

  HostId id() const { return setup_.plan.host; }
  bool is_lost() const { return is_lost_; }
  std::uint64_t agent_id() const { return agent_id_; }
  /// Where the agent listens for other agents, once it has connected.
  const std::optional<TcpAddress>& address() const { return address_; }

  void order(Order order);
  /// Sends all that has been ordered as one message.
  void flush();

  /// Tells the agent to end. Its last output is still passed on, but its events and reports are dropped.
  void dismiss();
  bool has_left() const;

 private:
  void serve();
  void take(const OutputChunk& chunk);
  void acknowledge_output();
  void tick();

  SpawnContext spawn_context_;
  JobOutput& output_;
  AgentSetup setup_;
  Handlers handlers_;
  std::uint64_t agent_id_ = 0;
  std::shared_ptr<HelperProcess> starter_;
  std::unique_ptr<SecureChannel> channel_;
  std::optional<TcpAddress> address_;
  ToAgent pending_;
  control::PlacementMemo placement_;
  std::map<std::uint64_t, std::unique_ptr<Feed>> feeds_;
  Bytes unacknowledged_ = 0;
  Timer output_timer_{spawn_context_.loop, [this] { acknowledge_output(); }};
  Timer ticker_{spawn_context_.loop, [this] { tick(); }};
  int seconds_waited_ = 0;
  bool has_heartbeats_ = false;
  bool is_dismissed_ = false;
  bool is_lost_ = false;
};

}  // namespace ductile::launcher
