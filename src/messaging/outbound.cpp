#include "messaging/outbound.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "messaging/copy_pieces.hpp"
#include "messaging/endpoint.hpp"

namespace ductile::messaging {
namespace {

/// One flush writes at most this many frames, so that an exchange reads as well as writes.
constexpr int frames_per_flush = 16;

}  // namespace

Outbound::Outbound(Endpoint& endpoint, Address destination)
    : credit_(endpoint.credit_per_peer()), endpoint_(endpoint), destination_(destination) {}

bool Outbound::is_within_process() const {
  return destination_.process == endpoint_.address().process;
}

bool Outbound::is_to_other_job() const {
  return job_of(destination_.process) != job_of(endpoint_.address().process);
}

void Outbound::start(Send& send) {
  if (has_peer_failed_) [[unlikely]] {
    return endpoint_.complete_failed(send, FailureCause::process_failed);
  }
  send.stage_ = Send::Stage::queued;
  send.sent_ = 0;
  send.wanted_ = send.buffer.size();
  queue_.push_back(send);
  flush_or_defer();
}

void Outbound::cancel(Send& send) {
  if (send.stage_ == Send::Stage::queued) {
    send.unlink();
    endpoint_.complete_cancelled(send);
  } else if (send.stage_ == Send::Stage::awaiting_match) {
    send.stage_ = Send::Stage::cancelling;
    send_protocol_frame(FrameKind::cancel_request, {.rendezvous_id = send.rendezvous_id_}, send.envelope);
    endpoint_.cancelling_.push_back(send);
    endpoint_.nudge(destination_.process);
  }
}

void Outbound::send_protocol_frame(FrameKind kind, const ProtocolFields& fields, const Envelope& envelope) {
  if (!has_peer_failed_) {
    protocol_frames_.push_back({header_of(kind, envelope), fields});
    flush_or_defer();
  }
}

void Outbound::send_protocol_frame_then_complete(FrameKind kind, const ProtocolFields& fields,
                                                 Operation& operation) {
  protocol_frames_.push_back({header_of(kind), fields, &operation});
  flush_or_defer();
}

Send& Outbound::take_rendezvous(std::uint64_t rendezvous_id) {
  const auto entry = awaiting_match_.extract(rendezvous_id);
  if (entry.empty()) {
    fail(ErrorClass::intern, "process {} answered a rendezvous request that was never made",
         number(destination_.process));
  }
  entry.mapped()->unlink_if_linked();
  loan_ = loan_ == Loan::refused && awaiting_match_.empty() ? Loan::unasked : loan_;
  return *entry.mapped();
}

void Outbound::on_clear_to_send(const ProtocolFields& fields) {
  Send& send = take_rendezvous(fields.rendezvous_id);
  send.stage_ = Send::Stage::sending_data;
  send.wanted_ = std::min<Bytes>(fields.bytes, send.buffer.size());
  queue_.push_back(send);
  flush_or_defer();
}

void Outbound::on_cancel_ack(const ProtocolFields& fields) {
  endpoint_.complete_cancelled(take_rendezvous(fields.rendezvous_id));
}

void Outbound::on_rendezvous_done(const ProtocolFields& fields) {
  endpoint_.complete(take_rendezvous(fields.rendezvous_id));
}

void Outbound::on_credit(const ProtocolFields& fields) {
  credit_ += fields.bytes;
  loan_ = loan_ == Loan::refused ? Loan::unasked : loan_;
}

void Outbound::on_loan(const ProtocolFields& fields) {
  credit_ += fields.bytes;
  loan_ = fields.bytes == 0 ? Loan::refused : Loan::unasked;
  flush_or_defer();
}

void Outbound::on_copy_invitation(const ProtocolFields& fields) {
  helper_.invitation = fields;
  helper_.unlink_if_linked();
  if (route_.shared_memory != nullptr &&
      endpoint_.channels().memory_of(destination_.process).can_reach(fields.buffer, fields.bytes)) {
    endpoint_.helping_.push_back(helper_);
  }
}

void Outbound::help_with_copy() {
  const ProtocolFields& invitation = helper_.invitation;
  transport::shm::CopyClaims& claims = route_.shared_memory->claims();
  const auto send = awaiting_match_.find(invitation.rendezvous_id);
  transport::shm::PeerMemory& memory = endpoint_.channels().memory_of(destination_.process);
  const auto piece =
      send != awaiting_match_.end() ? claims.claim_back(invitation.rendezvous_id) : std::nullopt;
  if (!piece) {
    return helper_.unlink();
  }
  const CopyPieces pieces(invitation.bytes);
  const bool was_written = memory.try_write(pieces.part_of(send->second->buffer.data(), *piece),
                                            invitation.buffer + pieces.offset_of(*piece));
  const bool is_complete = claims.finish_back(was_written);
  route_.shared_memory->wake_reader();
  if (is_complete || !was_written) {
    helper_.unlink();
  }
  if (is_complete) {
    endpoint_.complete(take_rendezvous(invitation.rendezvous_id));
  }
}

void Outbound::flush_or_defer() {
  fast_sender_ = nullptr;
  if (!is_linked()) {
    flush();
  }
  if (!is_idle()) {
    endpoint_.defer(*this);
  }
}

bool Outbound::flush() {
  if (endpoint_.is_quiescing() || (route_.sender == nullptr && !try_find_route())) {
    return false;
  }
  const auto unwritten =
      std::find_if_not(protocol_frames_.begin(), protocol_frames_.end(),
                       [this](const ProtocolFrame& frame) { return write_protocol_frame(frame); });
  const bool wrote_protocol_frames = unwritten != protocol_frames_.begin();
  protocol_frames_.erase(protocol_frames_.begin(), unwritten);
  int frames = 0;
  while (frames < frames_per_flush && protocol_frames_.empty() && !queue_.empty() &&
         write_next(queue_.front())) {
    ++frames;
  }
  const bool wrote = wrote_protocol_frames || frames > 0;
  if (wrote && route_.shared_memory == nullptr) {
    sender().pause();
    // In sending, the transport may have consumed the event that was to wake a sleeping thread.
    endpoint_.wake_if_sleeping();
  }
  const bool is_done = is_idle();
  if (is_done) {
    unlink_if_linked();
    fast_sender_ = route_.shared_memory;
  }
  if (route_.shared_memory != nullptr) {
    route_.shared_memory->announce_backlog(!is_done);
  }
  return wrote;
}

void Outbound::prepare_to_sleep(transport::SleepPlan& plan) {
  if (const auto time = route_.sender != nullptr ? sender().request_wake() : std::nullopt) {
    plan.end_by(*time);
  }
  // A reader in another job cannot wake this process when the ring has room again.
  if (is_to_other_job()) {
    plan.end_by(os::now() + os::millisecond);
  }
}

bool Outbound::try_find_route() {
  if (is_idle()) {
    unlink_if_linked();
  } else {
    route_ = endpoint_.channels().connect(destination_);
  }
  return route_.sender != nullptr;
}

bool Outbound::write_protocol_frame(const ProtocolFrame& frame) {
  if (!sender().write(frame.header, std::as_bytes(std::span(&frame.fields, 1)))) {
    return false;
  }
  if (frame.completes != nullptr) {
    endpoint_.complete(*frame.completes);
  }
  return true;
}

bool Outbound::write_next(Send& send) {
  bool wrote = false;
  if (send.stage_ == Send::Stage::queued) {
    wrote = write_envelope(send);
  } else if (send.stage_ == Send::Stage::sending_fragments) {
    wrote = write_bytes(send, header_of(FrameKind::eager_fragment));
  } else if (send.stage_ == Send::Stage::sending_data) {
    wrote = write_bytes(send, header_of(FrameKind::rendezvous_data));
  }
  // A send is complete only when its receiver can have it without this endpoint's help.
  if (send.stage_ != Send::Stage::flushing || has_unflushed_frame()) {
    return wrote;
  }
  send.unlink();
  endpoint_.complete(send);
  return true;
}

bool Outbound::write_envelope(Send& send) {
  const Bytes size = send.buffer.size();
  if (send.mode == SendMode::synchronous || size > eager_limit) {
    return write_rendezvous_request(send);
  }
  if (!has_credit_for(size)) {
    const bool may_borrow = endpoint_.credit_reserve_.plan().reserve > 0 && loan_ != Loan::refused;
    return may_borrow ? write_loan_request(size) : write_rendezvous_request(send);
  }
  if (size <= sender().whole_limit()) {
    if (!write_bytes(send, header_of(FrameKind::eager, send.envelope))) {
      return false;
    }
  } else {
    if (!write_protocol_frame({header_of(FrameKind::eager_start, send.envelope), {.bytes = size}})) {
      return false;
    }
    send.stage_ = Send::Stage::sending_fragments;
  }
  credit_ -= cost_of(size);
  return true;
}

bool Outbound::write_loan_request(Bytes message_size) {
  const bool wrote =
      loan_ == Loan::unasked &&
      write_protocol_frame({header_of(FrameKind::loan_request), {.bytes = cost_of(message_size) - credit_}});
  loan_ = wrote ? Loan::asked : loan_;
  sender().await_answer();
  return wrote;
}

transport::shm::RemoteBuffer Outbound::expose(const datatype::Buffer& buffer) const {
  transport::shm::RemoteBuffer exposed;
  if (route_.shared_memory != nullptr && !is_to_other_job() && buffer.is_contiguous() &&
      buffer.size() >= smallest_direct_copy) {
    exposed = endpoint_.channels().own_memory().expose({buffer.data(), buffer.size()});
  }
  return is_within_process() ? transport::shm::RemoteBuffer{reinterpret_cast<std::uintptr_t>(buffer.data())}
                             : exposed;
}

bool Outbound::write_rendezvous_request(Send& send) {
  ProtocolFields fields{send.buffer.size(), last_rendezvous_id_ + 1, expose(send.buffer),
                        is_within_process() ? send.buffer.layout() : nullptr};
  if (fields.bytes <= largest_in_request) {
    send.buffer.read(0, std::as_writable_bytes(std::span(&fields.buffer, 1)).first(fields.bytes));
  }
  if (!write_protocol_frame({header_of(FrameKind::rendezvous_request, send.envelope), fields})) {
    return false;
  }
  send.stage_ = Send::Stage::awaiting_match;
  send.rendezvous_id_ = ++last_rendezvous_id_;
  endpoint_.statistics_.rendezvous_sends.add();
  send.unlink();
  awaiting_match_.emplace(send.rendezvous_id_, &send);
  return true;
}

std::optional<Bytes> Outbound::write_part(const Send& send, const transport::FrameHeader& header,
                                          Bytes most) {
  if (send.buffer.is_contiguous()) {
    return sender().write(header, {send.buffer.data() + send.sent_, most});
  }
  const auto room = sender().reserve(most);
  if (!room) {
    return std::nullopt;
  }
  send.buffer.read(send.sent_, *room);
  sender().commit(header);
  return room->size();
}

std::optional<Bytes> Outbound::write_part_to_memory(const Send& send, const transport::FrameHeader& header) {
  transport::shm::ShmSender& memory = *route_.shared_memory;
  using transport::shm::Pool;
  constexpr Bytes least_parts = 8;
  const Bytes part =
      send.wanted_ >= least_parts * Pool::largest_chunk ? Pool::largest_chunk : Pool::usual_chunk;
  const Bytes most = std::min(send.wanted_ - send.sent_, part);
  if (send.payload_id == 0 || most <= memory.whole_limit()) {
    return write_part(send, header, most);
  }
  const transport::shm::ChunkLabel label{send.payload_id, send.sent_};
  std::optional<Bytes> written = memory.try_write_again(header, label, most);
  if (!written && (written = write_part(send, header, most))) {
    memory.label_latest(label);
  }
  return written;
}

bool Outbound::write_bytes(Send& send, const transport::FrameHeader& header) {
  const std::optional<Bytes> written = route_.shared_memory != nullptr
                                           ? write_part_to_memory(send, header)
                                           : write_part(send, header, send.wanted_ - send.sent_);
  if (!written) {
    return false;
  }
  send.sent_ += *written;
  if (send.sent_ == send.wanted_) {
    send.stage_ = Send::Stage::flushing;
  }
  return true;
}

std::vector<Send*> Outbound::unmatched() {
  std::vector<Send*> sends;
  for (Send& send : queue_) {
    if (send.stage_ == Send::Stage::queued) {
      sends.push_back(&send);
    }
  }
  for (const auto& [rendezvous_id, send] : awaiting_match_) {
    sends.push_back(send);
  }
  return sends;
}

void Outbound::on_peer_failed() {
  withdraw_sources();
  for (const ProtocolFrame& frame : protocol_frames_) {
    if (frame.completes != nullptr) {
      endpoint_.complete(*frame.completes);
    }
  }
  while (!queue_.empty()) {
    endpoint_.complete_failed(queue_.pop_front(), FailureCause::process_failed);
  }
  while (!awaiting_match_.empty()) {
    endpoint_.complete_failed(take_rendezvous(awaiting_match_.begin()->first), FailureCause::process_failed);
  }
  reset();
  has_peer_failed_ = true;
}

void Outbound::withdraw_sources() {
  if (route_.shared_memory != nullptr) {
    route_.shared_memory->claims().withdraw_sources(last_rendezvous_id_);
  }
}

void Outbound::detach() {
  if (route_.shared_memory != nullptr) {
    route_.shared_memory->announce_backlog(false);
  }
  helper_.unlink_if_linked();
  route_ = {};
  fast_sender_ = nullptr;
}

void Outbound::reset() {
  withdraw_sources();
  detach();
  unlink_if_linked();
  protocol_frames_.clear();
  queue_.clear();
  awaiting_match_.clear();
  credit_ = endpoint_.credit_per_peer();
  loan_ = Loan::unasked;
}

}  // namespace ductile::messaging
