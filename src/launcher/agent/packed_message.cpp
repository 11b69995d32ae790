#include "launcher/agent/packed_message.hpp"

#include <utility>

#include "control/protocol/link_packets.hpp"

namespace ductile::launcher {

PackedMessage::PackedMessage(os::Packet packet)
    : bytes_(std::move(packet.bytes)), enclosures_{PacketChannel::share(std::move(packet.enclosed))} {}

PackedMessage::PackedMessage(const control::FromRank& message) : PackedMessage(control::pack(message)) {}

PackedMessage::PackedMessage(const control::ToRank& message, PacketChannel::Enclosure enclosed)
    : PackedMessage(control::pack(message)) {
  const bool is_outsize = enclosures_.front() != nullptr;
  if (!is_outsize) {
    enclosures_.front() = std::move(enclosed);
  } else if (control::attachment_in(message) != nullptr) {
    enclosures_.push_back(std::move(enclosed));
  }
}

void PackedMessage::send(PacketChannel& channel) const {
  for (const PacketChannel::Enclosure& enclosed : enclosures_) {
    channel.send(bytes_, enclosed);
  }
}

}  // namespace ductile::launcher
