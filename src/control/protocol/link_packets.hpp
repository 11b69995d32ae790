#pragma once

// From the messages of link_messages.hpp to packets and back. The codec is instantiated here alone.

#include "control/protocol/link_messages.hpp"
#include "os/local_socket.hpp"

namespace ductile::control {

inline constexpr Bytes max_link_message = 256 * mebibyte;

/// A message that is too long for a packet takes the place of the enclosure. If it has an attachment, the
/// agent then sends the same bytes again, with the arena.
os::Packet pack(const FromRank& message);
os::Packet pack(const ToRank& message);

/// Unpacking throws an Error if the packet is malformed.
FromRank unpack_from_rank(const os::Packet& packet);
ToRank unpack_to_rank(const os::Packet& packet);

struct Delivery {
  ToRank message;
  os::Descriptor enclosed;
};

/// Blocks for the next message on a rank's socket. There is none if the agent has gone.
std::optional<Delivery> receive_from_agent(const os::Descriptor& socket);

}  // namespace ductile::control
