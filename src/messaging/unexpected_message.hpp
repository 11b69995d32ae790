#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "base/intrusive_list.hpp"
#include "messaging/frames.hpp"

namespace ductile::messaging {

class Peer;
struct ByEnvelope;
struct ByArrival;
struct BySource;
struct ByTag;
struct ByContext;

/// A message that has arrived before a receive for it: a rendezvous request, or an eager message, whose bytes
/// follow this object in memory.
class UnexpectedMessage : public ListLink<ByEnvelope>,
                          public ListLink<ByArrival>,
                          public ListLink<BySource>,
                          public ListLink<ByTag>,
                          public ListLink<ByContext> {
 public:
  static std::unique_ptr<UnexpectedMessage> eager(Peer& peer, const Envelope& envelope, Bytes size) {
    return std::unique_ptr<UnexpectedMessage>(new (Room{size})
                                                  UnexpectedMessage(peer, envelope, {.bytes = size}));
  }

  static std::unique_ptr<UnexpectedMessage> rendezvous(Peer& peer, const Envelope& envelope,
                                                       const ProtocolFields& request) {
    return std::unique_ptr<UnexpectedMessage>(new (Room{0}) UnexpectedMessage(peer, envelope, request));
  }

  static void operator delete(void* memory) { ::operator delete(memory); }

  bool is_rendezvous() const { return fields.rendezvous_id != 0; }
  Bytes size() const { return fields.bytes; }
  std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }

  Peer& peer;
  const Envelope envelope;
  const ProtocolFields fields;
  /// How much of an eager message is here.
  Bytes arrived = 0;

 private:
  struct Room {
    Bytes size;
  };

  UnexpectedMessage(Peer& from, const Envelope& its_envelope, const ProtocolFields& its_fields) noexcept
      : peer(from), envelope(its_envelope), fields(its_fields) {}

  static void* operator new(std::size_t size, Room room) { return ::operator new(size + room.size); }
};

}  // namespace ductile::messaging
