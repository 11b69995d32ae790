#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "base/function_ref.hpp"
#include "messaging/inbound.hpp"
#include "messaging/outbound.hpp"

namespace ductile::messaging {

/// What an endpoint knows of another with which it has communicated.
class Peer {
 public:
  Peer(Endpoint& endpoint, Address peer);

  const Address address;
  Outbound outbound;
  Inbound inbound;
  /// How many of the peer's messages a matching probe has taken out of the unexpected queue.
  std::uint32_t taken_messages = 0;
};

/// An endpoint's peers, each made on first use. A peer never moves.
class PeerTable final : public transport::SinkDirectory {
 public:
  explicit PeerTable(Endpoint& endpoint) : endpoint_(endpoint) {}

  Peer& operator[](Address address) {
    Peer*& cached = recent_[(number(address.process) + 17 * number(address.endpoint)) % recent_.size()];
    if (cached == nullptr || cached->address != address) [[unlikely]] {
      cached = &find_or_add(address);
    }
    return *cached;
  }

  transport::FrameSink& sink_for(Address source) override { return (*this)[source].inbound; }

  /// The visitor adds no peer.
  void for_each(FunctionRef<void(Peer&)> visit);
  /// No channel may still refer to a peer that is erased.
  void erase_if(FunctionRef<bool(const Peer&)> is_gone);

  void detach();
  void reset();

 private:
  Peer& find_or_add(Address address);

  std::array<Peer*, 128> recent_{};
  Endpoint& endpoint_;
  std::unordered_map<std::uint64_t, Peer> peers_;
};

}  // namespace ductile::messaging
