#pragma once

#include <memory>
#include <span>

#include "base/intrusive_list.hpp"
#include "messaging/frames.hpp"
#include "messaging/operation.hpp"
#include "messaging/unexpected_message.hpp"
#include "transport/channel/channel.hpp"

namespace ductile::messaging {

/// The receiving half of the protocols of frames.hpp, for one peer. It points into no channel, so it outlasts
/// a reattachment.
class Inbound final : public transport::FrameSink {
 public:
  Inbound(Endpoint& endpoint, Peer& peer) : endpoint_(endpoint), peer_(peer) {}

  bool deliver(const transport::FrameHeader& header, std::span<const std::byte> payload) override;
  std::byte* place_for(const transport::FrameHeader& header, Bytes size) override;

  /// Gives a message from the unexpected queue to the receive that has matched it.
  void deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive);

  /// Drops an unexpected eager message that has arrived whole.
  void discard(std::unique_ptr<UnexpectedMessage> message);

  /// The peer has failed. What has arrived whole can still be received, and nothing more is taken in.
  void on_peer_failed();
  bool has_no_transfers() const { return filling_receive_ == nullptr && awaiting_data_.empty(); }
  /// Forgets every transfer.
  void reset();

 private:
  bool on_eager(const Envelope& envelope, std::span<const std::byte> payload);
  void on_other(const transport::FrameHeader& header, std::span<const std::byte> payload);
  void on_eager_start(const Envelope& envelope, Bytes size);
  void on_eager_fragment(std::span<const std::byte> payload);
  void on_rendezvous_request(const Envelope& envelope, const ProtocolFields& fields);
  void on_rendezvous_data(std::span<const std::byte> payload);
  void on_cancel_request(const Envelope& envelope, const ProtocolFields& fields);

  /// Puts an eager message in the unexpected queue, where its bytes then go as they arrive.
  void add_unexpected(const Envelope& envelope, Bytes size);
  void match(Receive& receive, const Envelope& envelope, Bytes size);
  void begin_rendezvous(Receive& receive, const ProtocolFields& request);
  /// Where the next `size` bytes of rendezvous data belong, or null if they cannot be copied there as they
  /// are.
  std::byte* place_for_data(Bytes size) const;
  /// Appends to what the receive has got, as far as its buffer has room.
  static void store(Receive& receive, std::span<const std::byte> bytes);
  /// Stores the fragment, unless the receive's consumer takes it.
  void take_fragment(Receive& receive, std::span<const std::byte> fragment);
  void return_credit(Bytes message_size);
  [[noreturn]] void fail_protocol() const;

  Endpoint& endpoint_;
  Peer& peer_;
  Bytes credit_owed_ = 0;
  bool has_peer_failed_ = false;
  /// The fragments of the eager message that is arriving go to one of these two.
  Receive* filling_receive_ = nullptr;
  UnexpectedMessage* filling_message_ = nullptr;
  IntrusiveList<Receive, Receive> awaiting_data_;
};

}  // namespace ductile::messaging
