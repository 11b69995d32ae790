#pragma once

// The hello that opens each TCP connection of a job, and the decoding of all messages on those connections.

#include <span>
#include <string>
#include <variant>

#include "base/ids.hpp"
#include "base/wire.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {

/// From an agent to mpiexec, on the connection for orders and events.
struct AgentHello {
  std::uint64_t agent_id = 0;
  /// Where the agent listens for other agents.
  TcpAddress address;
};

/// From an agent to mpiexec, on the connection for heartbeats.
struct HeartbeatHello {
  std::uint64_t agent_id = 0;
};

/// From one agent to another.
struct PeerHello {
  HostId host{};
};

using ConnectionHello = std::variant<AgentHello, HeartbeatHello, PeerHello>;

/// Fails on anything malformed.
template <class Message>
Message decode_message(const std::string& bytes) {
  return wire::decode<Message>(std::as_bytes(std::span(bytes)));
}

}  // namespace ductile::launcher
