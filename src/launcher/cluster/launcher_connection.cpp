#include "launcher/cluster/launcher_connection.hpp"

#include <unistd.h>

#include "base/error_of.hpp"

namespace ductile::launcher {

namespace {

/// Waits for the next message. It fails if the channel does, or if mpiexec's host does not answer.
std::string await_message(EventLoop& loop, SecureChannel& channel) {
  constexpr int timeout_in_seconds = 5;
  int unanswered = 0;
  std::optional<Timer> ticker;
  ticker.emplace(loop, [&] {
    unanswered = is_unanswered(channel.socket()) ? unanswered + 1 : 0;
    unanswered < timeout_in_seconds ? ticker->start(os::second) : channel.give_up("there is no answer");
  });
  ticker->start(os::second);
  std::optional<std::string> message;
  loop.run_until([&] { return message || (message = channel.receive()) || channel.failure(); });
  if (!message) {
    fail(ErrorClass::other, "{}", *channel.failure());
  }
  return *message;
}

}  // namespace

LauncherConnection::LauncherConnection(EventLoop& loop, Bootstrap bootstrap)
    : loop_(loop),
      bootstrap_(std::move(bootstrap)),
      source_(bootstrap_.interface.empty() ? "" : addresses_of_interface(bootstrap_.interface).front()),
      listener_(loop, source_, bootstrap_.secret, [this](auto channel, const std::string& message) {
        on_connection(std::move(channel), message);
      }) {
  sort_nearest_first(bootstrap_.addresses);
  std::string failures;
  for (auto address = bootstrap_.addresses.begin(); !channel_ && address != bootstrap_.addresses.end();
       ++address) {
    launcher_ = {*address, bootstrap_.port};
    const auto make_hello = [this](const SecureChannel& channel) {
      return AgentHello{bootstrap_.agent_id, {own_end_of(channel.socket()).host, listener_.port()}};
    };
    if (const auto error = error_of([&] { channel_ = connect(*address, make_hello); })) {
      failures += fmt::format("{} ({}), ", *address, error->what());
    }
  }
  if (!channel_) {
    fail(ErrorClass::other, "cannot reach mpiexec at {}port {}; --iface chooses the network", failures,
         bootstrap_.port);
  }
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
  heartbeats_->add(
      0, connect(launcher_.host, [this](const SecureChannel&) { return HeartbeatHello{bootstrap_.agent_id}; })
             ->socket()
             .duplicate());
}

std::unique_ptr<SecureChannel> LauncherConnection::connect(
    const std::string& address, FunctionRef<ConnectionHello(const SecureChannel&)> first_message) {
  // In a flood of connections, mpiexec's listener may drop this one after greeting it.
  constexpr int most_attempts = 10;
  for (int attempt = 1;; ++attempt) {
    auto channel =
        std::make_unique<SecureChannel>(loop_, begin_connecting({address, bootstrap_.port}, source_),
                                        bootstrap_.secret, Cipher::End::caller, [] {});
    channel->send(wire::encode(first_message(*channel)));
    const auto error = error_of([&] { await_message(loop_, *channel); });
    if (!error) {
      return channel;
    }
    if (attempt == most_attempts || !channel->is_greeted()) {
      fail(ErrorClass::other, "{}", error->what());
    }
  }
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
