#include "launcher/cluster/launcher_connection.hpp"

#include <unistd.h>

#include "launcher/network/calling.hpp"

namespace ductile::launcher {

LauncherConnection::LauncherConnection(EventLoop& loop, Bootstrap bootstrap)
    : loop_(loop),
      bootstrap_(std::move(bootstrap)),
      source_(bootstrap_.interface.empty() ? "" : addresses_of_interface(bootstrap_.interface).front()),
      listener_(loop, source_, bootstrap_.secret, [this](auto channel, const std::string& message) {
        on_connection(std::move(channel), message);
      }) {
  Callee callee{bootstrap_.addresses, bootstrap_.port, bootstrap_.secret, source_};
  Call call = call_mpiexec(loop_, callee, [this](const SecureChannel& channel) {
    return wire::encode(ConnectionHello(
        AgentHello{bootstrap_.agent_id, {own_end_of(channel.socket()).host, listener_.port()}}));
  });
  channel_ = std::move(call.channel);
  launcher_ = {call.address, bootstrap_.port};
  setup_ = decode_message<AgentSetup>(await_message(loop_, *channel_));
  // mpiexec's orders stay in the socket until there is an Agent to take them.
  channel_->set_listening(false);
  // The ranks must end even if the agent's main thread is stuck. When this process exits, the kernel and the
  // Reaper's watchdog kill them.
  heartbeats_.emplace(HeartbeatMonitor::Side::agent, setup_.host_timeouts,
                      [](std::uint64_t, HeartbeatMonitor::Liveness liveness) {
                        if (liveness == HeartbeatMonitor::Liveness::timed_out) {
                          ::_exit(1);
                        }
                      });
  callee.addresses = {launcher_.host};
  call = call_mpiexec(loop_, callee, [this](const SecureChannel&) {
    return wire::encode(ConnectionHello(HeartbeatHello{bootstrap_.agent_id}));
  });
  heartbeats_->add(0, call.channel->socket().duplicate());
}

void LauncherConnection::on_connection(std::unique_ptr<SecureChannel> channel,
                                       const std::string& first_message) {
  const auto hello = decode_message<ConnectionHello>(first_message);
  if (const auto* peer = std::get_if<PeerHello>(&hello); peer != nullptr && agent_ != nullptr) {
    agent_->adopt_peer(peer->host, std::move(channel));
  } else if (peer != nullptr) {
    channel->set_listening(false);
    early_peers_.emplace_back(peer->host, std::move(channel));
  }
}

void LauncherConnection::serve(Agent& agent) {
  agent_ = &agent;
  agent.join_mesh({setup_.plan.host, bootstrap_.secret, source_, [this] { return heartbeats_->timeout(); },
                   [this](Unreachable warning) {
                     channel_->send(wire::encode(FromAgent{.reports = {std::move(warning)}}));
                   }});
  agent.set_address(own_end_of(channel_->socket()).host);
  agent.carry_out(AgentAddresses{{{home_host, launcher_}}});
  for (auto& [host, channel] : std::exchange(early_peers_, {})) {
    channel->set_listening(true);
    agent.adopt_peer(host, std::move(channel));
  }
  channel_->set_listening(true);
}

}  // namespace ductile::launcher
