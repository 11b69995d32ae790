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

inline void Inbound::store(Receive& receive, std::span<const std::byte> bytes) {
  const datatype::Buffer& buffer = receive.buffer;
  const Bytes offset = std::min(receive.received_, buffer.size());
  const Bytes fitting = std::min(bytes.size(), buffer.size() - offset);
  receive.received_ += bytes.size();
  if (buffer.is_contiguous()) [[likely]] {
    copy_bytes(buffer.data() + offset, bytes.data(), fitting);
  } else {
    buffer.write(offset, bytes.first(fitting));
  }
}

void Inbound::take_fragment(Receive& receive, std::span<const std::byte> fragment) {
  if (receive.consumer != nullptr && !endpoint_.is_in_async_progress() &&
      receive.consumer->try_consume(receive.received_, fragment)) {
    receive.received_ += fragment.size();
  } else {
    store(receive, fragment);
  }
}

inline void Inbound::return_credit(Bytes message_size) {
  credit_owed_ += cost_of(message_size);
  if (credit_owed_ >= credit_batch) [[unlikely]] {
    peer_.outbound.send_protocol_frame(FrameKind::credit, {.bytes = std::exchange(credit_owed_, 0)});
  }
}

inline bool Inbound::on_eager(const Envelope& envelope, std::span<const std::byte> payload) {
  Receive* receive = endpoint_.matcher().take_posted(envelope);
  if (receive == nullptr) {
    add_unexpected(envelope, payload.size());
    on_eager_fragment(payload);
    return true;
  }
  match(*receive, envelope, payload.size());
  store(*receive, payload);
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
    return on_rendezvous_data(payload);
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
    case FrameKind::credit:
      return peer_.outbound.on_credit(fields);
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
    take_fragment(*receive, payload);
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
  if (peer_.outbound.is_within_process()) {
    datatype::copy(request.source, receive.buffer, receive.stored_size());
    peer_.outbound.send_protocol_frame_then_complete(FrameKind::rendezvous_done,
                                                     {.rendezvous_id = request.rendezvous_id}, receive);
    return;
  }
  awaiting_data_.push_back(receive);
  peer_.outbound.send_protocol_frame(
      FrameKind::clear_to_send, {.bytes = receive.stored_size(), .rendezvous_id = request.rendezvous_id});
}

std::byte* Inbound::place_for(const transport::FrameHeader& header, Bytes size) {
  return header.kind == number(FrameKind::rendezvous_data) && !awaiting_data_.empty() ? place_for_data(size)
                                                                                      : nullptr;
}

std::byte* Inbound::place_for_data(Bytes size) const {
  const Receive& receive = awaiting_data_.front();
  const bool fits = receive.buffer.is_contiguous() && receive.received_ + size <= receive.buffer.size();
  return fits ? receive.buffer.data() + receive.received_ : nullptr;
}

void Inbound::on_rendezvous_data(std::span<const std::byte> payload) {
  if (awaiting_data_.empty()) {
    fail_protocol();
  }
  Receive& receive = awaiting_data_.front();
  if (payload.data() == place_for_data(payload.size())) {
    receive.received_ += payload.size();
  } else {
    take_fragment(receive, payload);
  }
  if (receive.received_ >= receive.stored_size()) {
    receive.unlink();
    endpoint_.complete(receive);
  }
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
  store(receive, {message->bytes(), message->arrived});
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
  while (!awaiting_data_.empty()) {
    endpoint_.complete_failed(awaiting_data_.pop_front(), FailureCause::process_failed);
  }
  reset();
  has_peer_failed_ = true;
}

void Inbound::reset() {
  credit_owed_ = 0;
  filling_receive_ = nullptr;
  filling_message_ = nullptr;
  awaiting_data_.clear();
}

void Inbound::fail_protocol() const {
  fail(ErrorClass::intern, "process {} sent a frame that breaks the protocol", number(peer_.address.process));
}

}  // namespace ductile::messaging
