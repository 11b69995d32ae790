#pragma once

#include <memory>
#include <span>

#include "base/intrusive_list.hpp"
#include "messaging/frames.hpp"
#include "messaging/operation.hpp"
#include "messaging/unexpected_message.hpp"
#include "transport/channel/channel.hpp"

namespace ductile::messaging {

/// The receiving half of the protocols, from one peer. All of it is logical state.
class Inbound final : public transport::FrameSink {
 public:
  Inbound(Endpoint& endpoint, Peer& peer) : endpoint_(endpoint), peer_(peer) {}

  bool deliver(const transport::FrameHeader& header, std::span<const std::byte> payload) override;
  std::byte* place_for(const transport::FrameHeader& header, Bytes size) override;

  /// Gives a message that was waiting to the receive that has matched it.
  void deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive);

  /// Drops a whole message that was waiting.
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

  /// Makes an eager message that nobody has asked for yet the one that is arriving.
  void add_unexpected(const Envelope& envelope, Bytes size);
  void match(Receive& receive, const Envelope& envelope, Bytes size);
  void begin_rendezvous(Receive& receive, const ProtocolFields& request);
  /// Where that much more data goes, if it can be copied there as it is.
  std::byte* place_for_data(Bytes size) const;
  /// Appends to what the receive has got, as far as its buffer has room.
  static void store(Receive& receive, std::span<const std::byte> bytes);
  /// The same, unless its consumer takes them.
  void take_fragment(Receive& receive, std::span<const std::byte> fragment);
  void return_credit(Bytes message_size);
  [[noreturn]] void fail_protocol() const;

  Endpoint& endpoint_;
  Peer& peer_;
  Bytes credit_owed_ = 0;
  bool has_peer_failed_ = false;
  /// Where the parts of the eager message that is arriving go: one of the two.
  Receive* filling_receive_ = nullptr;
  UnexpectedMessage* filling_message_ = nullptr;
  IntrusiveList<Receive, Receive> awaiting_data_;
};

}  // namespace ductile::messaging
