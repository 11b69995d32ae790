#include "launcher/agent/mesh.hpp"

#include <algorithm>

#include "base/error_of.hpp"
#include "launcher/network/heartbeat_monitor.hpp"
#include "launcher/network/hello.hpp"

namespace ductile::launcher {

void Mesh::send(HostId host, const PeerMessage& message) {
  const auto [entry, is_new] = outgoing_.try_emplace(host);
  Outgoing& link = entry->second;
  if (link.is_admitted) {
    return link.channel->send(wire::encode(message));
  }
  link.waiting.push_back(wire::encode(message));
  if (is_new) {
    addresses_.contains(host) ? connect(host, link) : handlers_.ask({host});
  }
}

void Mesh::connect(HostId host, Outgoing& link) {
  link.failure.reset();
  const auto error = error_of([&] {
    link.channel =
        std::make_unique<SecureChannel>(loop_, begin_connecting(addresses_.at(host), settings_.source),
                                        settings_.secret, Cipher::End::caller, [&link] { link.listen(); });
    link.channel->send(wire::encode(ConnectionHello{PeerHello{settings_.own}}));
  });
  if (error) {
    link.failure = error->what();
  }
}

void Mesh::Outgoing::listen() {
  while (channel->receive()) {
    is_admitted = true;
    for (std::vector<std::byte>& message : std::exchange(waiting, {})) {
      channel->send(std::move(message));
    }
  }
  failure = channel->failure();
}

void Mesh::adopt(HostId host, std::unique_ptr<SecureChannel> channel) {
  const auto link = incoming_.insert(incoming_.end(), {host, std::move(channel)});
  link->channel->send({});
  link->channel->set_callback([this, link] { serve(link); });
  serve(link);
}

void Mesh::serve(std::list<Incoming>::iterator link) {
  while (const std::optional<std::string> bytes = link->channel->receive()) {
    handlers_.hear(link->host, decode_message<PeerMessage>(*bytes));
  }
  // If the connection's end is a fault, the sender reports it.
  if (link->channel->failure()) {
    incoming_.erase(link);
  }
}

void Mesh::learn(const AgentAddresses& addresses) {
  addresses_.insert(addresses.agents.begin(), addresses.agents.end());
  for (auto& [host, link] : outgoing_) {
    if (!link.channel && !link.failure && addresses_.contains(host)) {
      connect(host, link);
    }
  }
}

void Mesh::forget(HostId host) {
  addresses_.erase(host);
  outgoing_.erase(host);
  std::erase_if(incoming_, [host](const Incoming& link) { return link.host == host; });
}

void Mesh::tick() {
  // Wait long enough for mpiexec to have found out if either host has died or is cut off from all.
  const auto seconds_beyond = [](os::Nanoseconds timeout) { return timeout / os::second + 4; };
  const auto patience = seconds_beyond(settings_.host_timeout());
  const auto short_patience = std::min(patience, seconds_beyond(HostTimeouts::default_shortest));
  for (auto& [host, link] : outgoing_) {
    const bool is_troubled = link.failure || (link.channel && is_unanswered(link.channel->socket()));
    link.troubled_seconds = is_troubled ? link.troubled_seconds + 1 : 0;
    link.is_reported = link.is_reported && is_troubled;
    if (!is_troubled || link.is_reported) {
      continue;
    }
    const std::string reason = link.failure.value_or("its packets get no answer");
    // Waiting cannot mend a connection that has broken after it has carried messages.
    const bool is_broken = link.failure && link.is_admitted;
    if (link.troubled_seconds >= (is_broken ? short_patience : patience)) {
      link.is_reported = true;
      handlers_.report({settings_.own, host, reason});
      continue;
    }
    if (link.troubled_seconds == short_patience) {
      settings_.warn({host, reason});
    }
    // Try again: the network may be back, or the other agent may have dropped the connection in a flood of
    // them.
    if (link.failure && !link.is_admitted) {
      connect(host, link);
    }
  }
  ticker_.start(os::second);
}

}  // namespace ductile::launcher
