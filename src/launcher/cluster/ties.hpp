#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/function_ref.hpp"
#include "launcher/agent/agent.hpp"
#include "launcher/cluster/messages.hpp"
#include "launcher/network/gate.hpp"
#include "launcher/network/pulse.hpp"

namespace ductile::launcher {

/// The agent's connections to mpiexec, and the port on which other agents call.
class Ties : Pinned {
 public:
  Ties(EventLoop& loop, Bootstrap bootstrap);

  SecureChannel& channel() { return *channel_; }
  AgentSetup& setup() { return setup_; }
  /// Hands the other agents' calls to this one, those that have come already included.
  void serve(Agent& agent);
  /// See Pulse::on_lease. `renewed` may be called on the pulse's thread until it is replaced.
  void on_lease(std::function<void(os::Nanoseconds)> renewed) { pulse_->on_lease(std::move(renewed)); }

 private:
  std::unique_ptr<SecureChannel> call(const std::string& address,
                                      FunctionRef<Call(const SecureChannel&)> first_message);
  void admit(std::unique_ptr<SecureChannel> channel, const std::string& first_message);

  EventLoop& loop_;
  Bootstrap bootstrap_;
  /// Empty unless the user has chosen an interface.
  std::string source_;
  Gate gate_;
  TcpAddress launcher_;
  std::unique_ptr<SecureChannel> channel_;
  AgentSetup setup_;
  std::optional<Pulse> pulse_;
  std::vector<std::pair<HostId, std::unique_ptr<SecureChannel>>> early_peers_;
  Agent* agent_ = nullptr;
};

}  // namespace ductile::launcher
