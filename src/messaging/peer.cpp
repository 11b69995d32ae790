#include "messaging/peer.hpp"

#include "messaging/endpoint.hpp"

namespace ductile::messaging {

Peer::Peer(Endpoint& endpoint, Address peer)
    : address(peer), outbound(endpoint, peer), inbound(endpoint, *this) {
  if (endpoint.failures().any() && endpoint.failures().has_failed(peer.process)) {
    outbound.on_peer_failed();
    inbound.on_peer_failed();
  }
}

Peer& PeerTable::find_or_add(Address address) {
  return peers_.try_emplace(key_of(address), endpoint_, address).first->second;
}

void PeerTable::for_each(FunctionRef<void(Peer&)> visit) {
  for (auto& [key, peer] : peers_) {
    visit(peer);
  }
}

void PeerTable::erase_if(FunctionRef<bool(const Peer&)> is_gone) {
  recent_.fill(nullptr);
  std::erase_if(peers_, [&](const auto& entry) { return is_gone(entry.second); });
}

void PeerTable::detach() {
  for (auto& [key, peer] : peers_) {
    peer.inbound.detach();
    peer.outbound.detach();
  }
}

void PeerTable::reset() {
  for (auto& [key, peer] : peers_) {
    peer.outbound.reset();
    peer.inbound.reset();
    peer.taken_messages = 0;
  }
}

}  // namespace ductile::messaging
