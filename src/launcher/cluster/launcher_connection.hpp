#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cluster/bootstrap.hpp"
#include "launcher/cluster/messages.hpp"
#include "launcher/network/heartbeat_monitor.hpp"
#include "launcher/network/secure_listener.hpp"

namespace ductile::launcher {

/// A remote agent's two connections to mpiexec, and the port on which other agents connect to it.
class LauncherConnection : Pinned {
 public:
  /// Connects, and waits for the AgentSetup. Fails if mpiexec cannot be reached at any of its addresses.
  LauncherConnection(EventLoop& loop, Bootstrap bootstrap);

  SecureChannel& channel() { return *channel_; }
  AgentSetup& setup() { return setup_; }
  /// From now on hands connections from other agents to `agent`, beginning with those that have come already.
  void serve(Agent& agent);
  /// See HeartbeatMonitor::on_lease. `renewed` may be called on the heartbeat thread until it is replaced.
  void on_lease(std::function<void(os::Nanoseconds)> renewed) { heartbeats_->on_lease(std::move(renewed)); }

 private:
  void on_connection(std::unique_ptr<SecureChannel> channel, const std::string& first_message);

  EventLoop& loop_;
  Bootstrap bootstrap_;
  /// The local address to connect from. Empty unless the user has chosen an interface.
  std::string source_;
  SecureListener listener_;
  TcpAddress launcher_;
  std::unique_ptr<SecureChannel> channel_;
  AgentSetup setup_;
  std::optional<HeartbeatMonitor> heartbeats_;
  std::vector<std::pair<HostId, std::unique_ptr<SecureChannel>>> early_peers_;
  Agent* agent_ = nullptr;
};

}  // namespace ductile::launcher
