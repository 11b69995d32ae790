#pragma once

// The first message on each of a job's connections, and the codec of all that follow.

#include <span>
#include <string>
#include <variant>
#include <vector>

#include "base/ids.hpp"
#include "base/wire.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {

struct AgentHello {
  std::uint64_t ticket = 0;
  /// Where it listens for other agents.
  TcpAddress address;

  void fields(auto& visit) { visit(ticket, address); }
};

struct HeartbeatHello {
  std::uint64_t ticket = 0;

  void fields(auto& visit) { visit(ticket); }
};

struct PeerHello {
  HostId host{};

  void fields(auto& visit) { visit(host); }
};

using ConnectionHello = std::variant<AgentHello, HeartbeatHello, PeerHello>;

template <class Message>
std::vector<std::byte> encode_message(const Message& message) {
  return wire::encode(message);
}

/// Fails on anything malformed.
template <class Message>
Message decode_message(const std::string& bytes) {
  return wire::decode<Message>(std::as_bytes(std::span(bytes)));
}

}  // namespace ductile::launcher
