#include "messaging/inbound.hpp"

#include <algorithm>
#include <cstring>

#include "base/copy_bytes.hpp"
#include "base/error.hpp"
#include "messaging/endpoint.hpp"

namespace ductile::messaging {

inline void Inbound::match(Receive& receive, const Envelope& envelope, Bytes size) {
  endpoint_.statistics_.count_received(size);
  receive.matched_ = envelope;
  receive.message_size_ = size;
  receive.received_ = 0;
}

inline void Inbound::return_credit(Bytes message_size) {
  credit_owed_ += cost_of(message_size);
  if (credit_owed_ >= credit_batch_) [[unlikely]] {
    // A peer that keeps sending should not need a frame back for every few messages.
    constexpr Bytes ample = 2 * eager_limit;
    if (const Bytes credit = take_credit_to_send(0, ample); credit > 0) {
      peer_.outbound.send_protocol_frame(FrameKind::credit, {.bytes = credit});
    }
  }
}

Inbound::~Inbound() {
  endpoint_.credit_reserve_.repay(lent_);
}

void Inbound::set_loan(Bytes lent) {
  lent_ = lent;
  credit_batch_ = std::min(credit_batch, (endpoint_.credit_per_peer() + lent) / 2);
}

Bytes Inbound::take_credit_to_send(Bytes needed, Bytes ample) {
  CreditReserve& reserve = endpoint_.credit_reserve_;
  const Bytes owed = std::exchange(credit_owed_, 0);
  const Bytes repaid = reserve.is_low() ? std::min(lent_, owed - std::min(owed, needed)) : 0;
  const Bytes loan =
      repaid == 0 && !has_peer_failed_ ? reserve.lend(needed - std::min(owed, needed), lent_, ample) : 0;
  reserve.repay(repaid);
  set_loan(lent_ + loan - repaid);
  return owed + loan - repaid;
}

inline bool Inbound::on_eager(const Envelope& envelope, std::span<const std::byte> payload) {
  Receive* receive = endpoint_.matcher().take_posted(envelope);
  if (receive == nullptr) {
    add_unexpected(envelope, payload.size());
    on_eager_fragment(payload);
    return true;
  }
  match(*receive, envelope, payload.size());
  receive->take_fragment(payload, !endpoint_.is_in_async_progress());
  endpoint_.complete(*receive);
  return_credit(payload.size());
  // With no receive posted, the next message is better left in the channel, where it costs no copy.
  return endpoint_.matcher().has_posted();
}

bool Inbound::deliver(const transport::FrameHeader& header, std::span<const std::byte> payload) {
  if (header.kind == number(FrameKind::eager) && !has_peer_failed_) [[likely]] {
    return on_eager(envelope_of(header), payload);
  }
  const bool was_expecting = filling_receive_ != nullptr;
  on_other(header, payload);
  return !was_expecting || filling_receive_ != nullptr || endpoint_.matcher().has_posted();
}

void Inbound::on_other(const transport::FrameHeader& header, std::span<const std::byte> payload) {
  // A process may still write a few frames after it has been declared failed.
  if (has_peer_failed_) {
    return;
  }
  const FrameKind kind{header.kind};
  if (kind == FrameKind::eager_fragment) {
    return on_eager_fragment(payload);
  }
  if (kind == FrameKind::rendezvous_data) {
    if (!rendezvous_ || !rendezvous_->try_take_data(payload)) {
      fail_protocol();
    }
    return;
  }
  ProtocolFields fields;
  if (payload.size() != sizeof fields) {
    fail_protocol();
  }
  std::memcpy(&fields, payload.data(), sizeof fields);
  switch (kind) {
    case FrameKind::eager_start:
      return on_eager_start(envelope_of(header), fields.bytes);
    case FrameKind::rendezvous_request:
      return on_rendezvous_request(envelope_of(header), fields);
    case FrameKind::cancel_request:
      return on_cancel_request(envelope_of(header), fields);
    case FrameKind::clear_to_send:
      return peer_.outbound.on_clear_to_send(fields);
    case FrameKind::cancel_ack:
      return peer_.outbound.on_cancel_ack(fields);
    case FrameKind::rendezvous_done:
      return peer_.outbound.on_rendezvous_done(fields);
    case FrameKind::copy_invitation:
      return peer_.outbound.on_copy_invitation(fields);
    case FrameKind::credit:
      return peer_.outbound.on_credit(fields);
    case FrameKind::loan_request:
      return peer_.outbound.send_protocol_frame(
          FrameKind::loan, {.bytes = take_credit_to_send(fields.bytes, CreditPlan::most_with_loans)});
    case FrameKind::loan:
      return peer_.outbound.on_loan(fields);
    default:
      fail_protocol();
  }
}

void Inbound::on_eager_start(const Envelope& envelope, Bytes size) {
  filling_receive_ = endpoint_.matcher().take_posted(envelope);
  if (filling_receive_ == nullptr) {
    add_unexpected(envelope, size);
    return;
  }
  match(*filling_receive_, envelope, size);
  return_credit(size);
}

void Inbound::add_unexpected(const Envelope& envelope, Bytes size) {
  if (size > eager_limit) {
    fail_protocol();
  }
  auto message = UnexpectedMessage::eager(peer_, envelope, size);
  filling_message_ = message.get();
  endpoint_.matcher().unexpected().add(std::move(message));
}

void Inbound::on_eager_fragment(std::span<const std::byte> payload) {
  if (Receive* receive = filling_receive_) {
    receive->take_fragment(payload, !endpoint_.is_in_async_progress());
    if (receive->received_ >= receive->message_size_) {
      filling_receive_ = nullptr;
      endpoint_.complete(*receive);
    }
    return;
  }
  UnexpectedMessage* message = filling_message_;
  if (message == nullptr || payload.size() > message->size() - message->arrived) {
    fail_protocol();
  }
  copy_bytes(message->bytes() + message->arrived, payload.data(), payload.size());
  message->arrived += payload.size();
  if (message->arrived == message->size()) {
    filling_message_ = nullptr;
  }
}

void Inbound::on_rendezvous_request(const Envelope& envelope, const ProtocolFields& fields) {
  Receive* receive = endpoint_.matcher().take_posted(envelope);
  if (receive == nullptr) {
    endpoint_.matcher().unexpected().add(UnexpectedMessage::rendezvous(peer_, envelope, fields));
    return;
  }
  match(*receive, envelope, fields.bytes);
  begin_rendezvous(*receive, fields);
}

void Inbound::begin_rendezvous(Receive& receive, const ProtocolFields& request) {
  // Within a process any layout can be copied at once. Only a long run of bytes is worth the sender's help.
  const bool is_worth_sender_help = ring_ != nullptr && peer_.address != endpoint_.address() &&
                                    request.layout == nullptr && receive.buffer.is_contiguous() &&
                                    receive.stored_size() > eager_limit;
  if (request.bytes <= largest_in_request) {
    receive.store(std::as_bytes(std::span(&request.buffer, 1)).first(request.bytes));
  } else if (peer_.outbound.is_within_process() && !is_worth_sender_help) {
    const auto* base = reinterpret_cast<const std::byte*>(request.buffer.address);
    datatype::copy(datatype::Buffer::from_parts(base, request.bytes, request.layout), receive.buffer,
                   receive.stored_size());
  } else {
    if (!rendezvous_) {
      rendezvous_ = std::make_unique<RendezvousReceiver>(endpoint_, peer_);
    }
    return rendezvous_->add(receive, request);
  }
  peer_.outbound.send_protocol_frame_then_complete(FrameKind::rendezvous_done,
                                                   {.rendezvous_id = request.rendezvous_id}, receive);
}

std::byte* Inbound::place_for(const transport::FrameHeader& header, Bytes size) {
  return header.kind == number(FrameKind::rendezvous_data) && rendezvous_ ? rendezvous_->place_for(size)
                                                                          : nullptr;
}

void Inbound::on_cancel_request(const Envelope& envelope, const ProtocolFields& fields) {
  // A request that has left the unexpected queue has been matched, and the sender gets a clear_to_send
  // instead.
  if (UnexpectedMessage* message =
          endpoint_.matcher().unexpected().find_rendezvous(envelope, peer_, fields.rendezvous_id)) {
    endpoint_.matcher().unexpected().take(*message);
    peer_.outbound.send_protocol_frame(FrameKind::cancel_ack, {.rendezvous_id = fields.rendezvous_id});
  }
}

void Inbound::deliver_unexpected(std::unique_ptr<UnexpectedMessage> message, Receive& receive) {
  if (has_peer_failed_ && (message->is_rendezvous() || message->arrived < message->size())) [[unlikely]] {
    match(receive, message->envelope, 0);
    return endpoint_.complete_failed(receive, FailureCause::process_failed);
  }
  match(receive, message->envelope, message->size());
  if (message->is_rendezvous()) {
    begin_rendezvous(receive, message->fields);
    return;
  }
  receive.store({message->bytes(), message->arrived});
  if (message.get() == filling_message_) {
    filling_message_ = nullptr;
    filling_receive_ = &receive;
  } else {
    endpoint_.complete(receive);
  }
  return_credit(message->size());
}

void Inbound::discard(std::unique_ptr<UnexpectedMessage> message) {
  return_credit(message->size());
}

void Inbound::on_peer_failed() {
  if (filling_receive_ != nullptr) {
    endpoint_.complete_failed(*filling_receive_, FailureCause::process_failed);
  }
  if (rendezvous_) {
    rendezvous_->on_peer_failed();
  }
  reset();
  has_peer_failed_ = true;
}

void Inbound::detach() {
  ring_ = nullptr;
  if (rendezvous_) {
    rendezvous_->stream_the_rest();
  }
}

void Inbound::reset() {
  ring_ = nullptr;
  credit_owed_ = 0;
  endpoint_.credit_reserve_.repay(lent_);
  set_loan(0);
  filling_receive_ = nullptr;
  filling_message_ = nullptr;
  if (rendezvous_) {
    rendezvous_->reset();
  }
}

void Inbound::fail_protocol() const {
  fail(ErrorClass::intern, "process {} sent a frame that breaks the protocol", number(peer_.address.process));
}

}  // namespace ductile::messaging
