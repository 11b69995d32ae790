#pragma once

#include <utility>
#include <vector>

#include "control/protocol/link_messages.hpp"
#include "control/protocol/link_packets.hpp"
#include "launcher/loop/packet_channel.hpp"

namespace ductile::launcher {

/// A message for a rank or for another job's launcher, packed once for any number of channels.
///
/// A message that is too long for a packet travels as a memory file, which takes the place of the enclosure.
/// If such a message has an attachment, a second packet brings the arena. Restored ranks of link 2 rely on
/// that.
class PackedMessage {
 public:
  explicit PackedMessage(const control::ToRank& message, PacketChannel::Enclosure enclosed = nullptr)
      : PackedMessage(control::pack(message)) {
    const bool is_outsize = enclosures_.front() != nullptr;
    if (!is_outsize) {
      enclosures_.front() = std::move(enclosed);
    } else if (control::attachment_in(message) != nullptr) {
      enclosures_.push_back(std::move(enclosed));
    }
  }

  explicit PackedMessage(const control::FromRank& message) : PackedMessage(control::pack(message)) {}

  void send(PacketChannel& channel) const {
    for (const PacketChannel::Enclosure& enclosed : enclosures_) {
      channel.send(bytes_, enclosed);
    }
  }

  /// For a short message with no enclosure that means the same however often it comes.
  void send_unless_waiting(PacketChannel& channel) const { channel.send_unless_waiting(bytes_); }

 private:
  explicit PackedMessage(os::Packet packet)
      : bytes_(std::move(packet.bytes)), enclosures_{PacketChannel::share(std::move(packet.enclosed))} {}

  std::vector<std::byte> bytes_;
  /// One enclosure for each packet, or null for a packet that encloses nothing.
  std::vector<PacketChannel::Enclosure> enclosures_;
};

}  // namespace ductile::launcher
