#pragma once

#include <memory>
#include <span>

#include "base/copy_bytes.hpp"
#include "messaging/frames.hpp"
#include "messaging/operation.hpp"
#include "messaging/rendezvous_receiver.hpp"
#include "messaging/unexpected_message.hpp"
#include "transport/shm/shm_receiver.hpp"

namespace ductile::messaging {

/// The receiving half of the protocols of frames.hpp, for one peer. It outlasts a reattachment, before which
/// `detach` drops its pointers into the channel.
class Inbound final : public transport::FrameSink {
 public:
  Inbound(Endpoint& endpoint, Peer& peer) : endpoint_(endpoint), peer_(peer) { set_loan(0); }
  ~Inbound();

  bool deliver(const transport::FrameHeader& header, std::span<const std::byte> payload) override;
  std::byte* place_for(const transport::FrameHeader& header, Bytes size) override;
  void on_ring(transport::shm::ShmReceiver& receiver) override {
    ring_ = has_peer_failed_ ? nullptr : &receiver;
  }

  /// Null unless frames come through a ring.
  transport::shm::ShmReceiver* ring() const { return ring_; }
  /// The short path. If the ring's next frame is a small message with this envelope, and fits, this copies it
  /// and sets `size`. The ring must have a frame, and no other receive or message may have a prior claim.
  bool try_receive_next(const Envelope& envelope, std::span<std::byte> room, Bytes& size) {
    return ring_->try_take_next(header_of(FrameKind::eager, envelope),
                                [&](std::span<const std::byte> payload) {
                                  size = payload.size();
                                  const Bytes owed = credit_owed_ + cost_of(size);
                                  if (size > room.size() || owed >= credit_batch_) [[unlikely]] {
                                    return false;
                                  }
                                  credit_owed_ = owed;
                                  copy_bytes(room.data(), payload.data(), size);
                                  return true;
                                });
  }

  /// Gives a message from the unexpected queue to the receive that has matched it.
  void deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive);

  /// Drops an unexpected eager message that has arrived whole.
  void discard(std::unique_ptr<UnexpectedMessage> message);

  /// The peer has failed. What has arrived whole can still be received, and nothing more is taken in.
  void on_peer_failed();
  bool has_no_transfers() const {
    return filling_receive_ == nullptr && !(rendezvous_ && rendezvous_->is_linked());
  }
  void detach();
  /// Forgets every transfer.
  void reset();

 private:
  bool on_eager(const Envelope& envelope, std::span<const std::byte> payload);
  void on_other(const transport::FrameHeader& header, std::span<const std::byte> payload);
  void on_eager_start(const Envelope& envelope, Bytes size);
  void on_eager_fragment(std::span<const std::byte> payload);
  void on_rendezvous_request(const Envelope& envelope, const ProtocolFields& fields);
  void on_cancel_request(const Envelope& envelope, const ProtocolFields& fields);

  /// Puts an eager message in the unexpected queue, where its bytes then go as they arrive.
  void add_unexpected(const Envelope& envelope, Bytes size);
  void match(Receive& receive, const Envelope& envelope, Bytes size);
  void begin_rendezvous(Receive& receive, const ProtocolFields& request);
  void return_credit(Bytes message_size);
  /// Returns the credit that is owed to the sender. It adds a loan if that is less than `needed`, or to raise
  /// the sender's credit towards `ample`. While the reserve is low it deducts earlier loans instead.
  Bytes take_credit_to_send(Bytes needed, Bytes ample);
  void set_loan(Bytes lent);
  [[noreturn]] void fail_protocol() const;

  transport::shm::ShmReceiver* ring_ = nullptr;
  Endpoint& endpoint_;
  Peer& peer_;
  Bytes credit_owed_ = 0;
  Bytes credit_batch_ = 0;
  Bytes lent_ = 0;
  bool has_peer_failed_ = false;
  /// The fragments of the eager message that is arriving go to one of these two.
  Receive* filling_receive_ = nullptr;
  UnexpectedMessage* filling_message_ = nullptr;
  /// Null until the first rendezvous.
  std::unique_ptr<RendezvousReceiver> rendezvous_;
};

}  // namespace ductile::messaging
