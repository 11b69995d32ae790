#pragma once

// The frames that endpoints exchange, and the limits of the protocols.
//
// A message travels in one of three ways:
//
//   small      eager
//   medium     eager_start, eager_fragment, eager_fragment...
//   otherwise  rendezvous_request, and once a receive matches, one of these, as the receiver chooses:
//     streamed   clear_to_send comes back; then rendezvous_data...
//     direct     copy_invitation comes back, and both sides copy from buffer to buffer (see CopyClaims).
//                If the receiver finishes last, rendezvous_done comes back. A copy that fails is streamed.
//
// Eager messages spend the sender's credit, which the receiver gives back as it matches them. A sender
// without credit asks for a loan, if the CreditPlan has any. Otherwise it uses the rendezvous, in which the
// data stays with the sender, and so is slowed to its receiver's pace. Fragments follow their eager_start,
// and rendezvous data comes in the order of the clear_to_send frames, so neither names its message.
//
// An active message travels in the same frames, with `active_tag` in its envelope.

#include <cstdint>

#include "base/ids.hpp"
#include "datatype/buffer.hpp"
#include "messaging/credit.hpp"
#include "messaging/envelope.hpp"
#include "transport/channel/channel.hpp"
#include "transport/shm/peer_memory.hpp"

namespace ductile::messaging {

enum class FrameKind : std::uint8_t {
  /// An envelope; the payload is the whole message.
  eager,
  /// An envelope, and ProtocolFields with the message's size.
  eager_start,
  eager_fragment,
  /// An envelope, and ProtocolFields with the message's size, the rendezvous id and the send's buffer.
  rendezvous_request,
  /// ProtocolFields with the rendezvous id and the bytes that the receive has room for.
  clear_to_send,
  rendezvous_data,
  /// An envelope, and ProtocolFields with the id of a rendezvous that the sender wants to cancel.
  cancel_request,
  /// ProtocolFields with the id of a rendezvous that has been cancelled, and will never be matched.
  cancel_ack,
  /// ProtocolFields with the bytes of credit that are given back.
  credit,
  /// ProtocolFields with the id of a rendezvous whose data the receiver has copied from the sender's buffer.
  rendezvous_done,
  /// ProtocolFields with the rendezvous id, the bytes to copy, and the receive's buffer.
  copy_invitation,
  /// ProtocolFields with the credit that the next message lacks, and with what the sender gets, which may be
  /// none.
  loan_request,
  loan,
};

/// The payload of each frame that carries no message data.
struct ProtocolFields {
  std::uint64_t bytes = 0;
  /// Counts the rendezvous from one sender to one receiver, from 1.
  std::uint64_t rendezvous_id = 0;
  transport::shm::RemoteBuffer buffer;
  /// Null for a contiguous buffer. Only a rendezvous_request within one process has another.
  const datatype::Layout* layout = nullptr;
};

/// A rendezvous_request carries a message of up to this size in place of its `buffer`, and the answer is
/// rendezvous_done. That takes no more of the receiver's memory, and saves it a round trip.
inline constexpr Bytes largest_in_request = sizeof(ProtocolFields::buffer);

inline constexpr Bytes eager_limit = 64 * kibibyte;
/// A rendezvous of less than this is not worth a system call.
inline constexpr Bytes smallest_direct_copy = 16 * kibibyte;

constexpr transport::FrameHeader header_of(FrameKind kind, const Envelope& envelope = {}) {
  const std::uint64_t source = static_cast<std::uint32_t>(envelope.source);
  const std::uint64_t tag = static_cast<std::uint32_t>(envelope.tag);
  return {number(kind), number(envelope.context), tag << 32 | source};
}

constexpr Envelope envelope_of(const transport::FrameHeader& header) {
  return {ContextId{header.first}, static_cast<Rank>(header.second), static_cast<Tag>(header.second >> 32)};
}

}  // namespace ductile::messaging
