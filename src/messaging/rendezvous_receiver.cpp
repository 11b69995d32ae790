#include "messaging/rendezvous_receiver.hpp"

#include "messaging/copy_pieces.hpp"
#include "messaging/endpoint.hpp"
#include "messaging/wait.hpp"

namespace ductile::messaging {

ProcessId RendezvousReceiver::sender() const {
  return peer_.address.process;
}

void RendezvousReceiver::add(Receive& receive, const ProtocolFields& request) {
  if (transfers_.empty()) {
    endpoint_.receiving_.push_back(*this);
    first_began_ = 0;
  }
  transfers_.push_back({&receive, request.rendezvous_id, request.buffer});
  begin_transfers();
}

void RendezvousReceiver::begin_transfers() {
  for (; begun_ < transfers_.size() && !copy_; ++begun_) {
    Transfer& next = transfers_[begun_];
    if (!next.method) {
      choose_method(next);
    }
    if (begun_ == 0 && next.chooser != nullptr) {
      first_began_ = os::now();
    }
    if (next.method == TransferMethod::streamed) {
      peer_.outbound.send_protocol_frame(FrameKind::clear_to_send, {.bytes = next.receive->stored_size(),
                                                                    .rendezvous_id = next.rendezvous_id});
    } else if (begun_ == 0) {
      begin_copy(next);
    } else {
      return;
    }
  }
}

void RendezvousReceiver::choose_method(Transfer& transfer) {
  const Receive& receive = *transfer.receive;
  const Bytes size = receive.stored_size();
  transfer.method = TransferMethod::streamed;
  if (peer_.inbound.ring() == nullptr || size < smallest_direct_copy || !receive.buffer.is_contiguous() ||
      !endpoint_.channels().memory_of(sender()).can_reach(transfer.source, size)) {
    return;
  }
  if (peer_.outbound.is_within_process()) {
    transfer.method = TransferMethod::direct;
  } else if (receive.consumer == nullptr) {
    // A consumer saves the second copy of a streamed transfer, so a direct one would save nothing.
    transfer.counts_work = is_processor_shared();
    Choosers& choosers = transfer.counts_work ? endpoint_.choosers_by_work_ : choosers_;
    transfer.chooser = &choosers[transfer.source.is_in_heap() ? 1 : 0];
    transfer.method = transfer.chooser->choose(size);
  }
}

void RendezvousReceiver::begin_copy(const Transfer& transfer) {
  transport::ChannelSet& channels = endpoint_.channels();
  const std::span room(transfer.receive->buffer.data(), transfer.receive->stored_size());
  copy_.emplace(Copy{peer_.inbound.ring()->claims(), channels.memory_of(sender())});
  copy_->claims.open(transfer.rendezvous_id, CopyPieces(room.size()).count());
  peer_.outbound.send_protocol_frame(
      FrameKind::copy_invitation, {room.size(), transfer.rendezvous_id, channels.own_memory().expose(room)});
  endpoint_.wake_if_sleeping();
}

bool RendezvousReceiver::try_advance_copy() {
  Transfer& transfer = transfers_.front();
  bool is_last = false;
  if (const auto piece = copy_->claims.claim_front()) {
    const CopyPieces pieces(transfer.receive->stored_size());
    const std::span<std::byte> part = pieces.part_of(transfer.receive->buffer.data(), *piece);
    bool was_read = false;
    transfer.count_work(part.size(), 1, [&] {
      was_read = copy_->memory.try_read(transfer.source + pieces.offset_of(*piece), part);
    });
    if (!was_read || !copy_->claims.is_source_valid(transfer.rendezvous_id)) {
      stream_the_rest();
      return true;
    }
    is_last = copy_->claims.finish_front();
    if (!is_last) {
      return true;
    }
  } else if (!copy_->claims.is_complete()) {
    return false;
  }
  copy_.reset();
  const Transfer done = finish_first();
  if (is_last) {
    peer_.outbound.send_protocol_frame_then_complete(FrameKind::rendezvous_done,
                                                     {.rendezvous_id = done.rendezvous_id}, *done.receive);
  } else {
    endpoint_.complete(*done.receive);
  }
  begin_transfers();
  return true;
}

bool RendezvousReceiver::close_copy() {
  const Copy copy = *std::exchange(copy_, std::nullopt);
  const bool was_complete = copy.claims.close();
  wait_while([&] { return copy.claims.is_sender_writing() && copy.memory.may_be_running(); });
  return was_complete;
}

void RendezvousReceiver::stream_the_rest() {
  end_copy();
  for (Transfer& transfer : transfers_) {
    transfer.method = TransferMethod::streamed;
    transfer.chooser = nullptr;
  }
  begin_transfers();
}

RendezvousReceiver::Transfer RendezvousReceiver::finish_first() {
  const Transfer first = transfers_.front();
  transfers_.pop_front();
  --begun_;
  if (transfers_.empty()) {
    unlink();
  }
  const os::Nanoseconds began = std::exchange(first_began_, first.chooser != nullptr ? os::now() : 0);
  if (first.chooser != nullptr && first.worked_on != 0) {
    const Bytes size = first.receive->stored_size();
    const double share = static_cast<double>(first.worked_on) / static_cast<double>(size);
    first.chooser->note(*first.method, size,
                        static_cast<os::Nanoseconds>(static_cast<double>(first.work) / share));
  } else if (first.chooser != nullptr && !first.counts_work && began != 0) {
    first.chooser->note(*first.method, first.receive->stored_size(), first_began_ - began);
  }
  return first;
}

std::byte* RendezvousReceiver::place_for(Bytes size) const {
  if (begun_ == 0 || copy_) {
    return nullptr;
  }
  const Receive& receive = *transfers_.front().receive;
  const bool fits = receive.buffer.is_contiguous() && receive.received_ + size <= receive.buffer.size();
  return fits ? receive.buffer.data() + receive.received_ : nullptr;
}

void RendezvousReceiver::store(Receive& receive, std::span<const std::byte> payload) const {
  constexpr Bytes larger_than_caches = 16 * mebibyte;
  std::byte* const place = place_for(payload.size());
  if (payload.data() == place) {
    receive.received_ += payload.size();
  } else if (place != nullptr && receive.consumer == nullptr && receive.stored_size() >= larger_than_caches) {
    copy_uncached_bytes(place, payload.data(), payload.size());
    receive.received_ += payload.size();
  } else {
    receive.take_fragment(payload, !endpoint_.is_in_async_progress());
  }
}

bool RendezvousReceiver::try_take_data(std::span<const std::byte> payload) {
  if (begun_ == 0 || copy_) {
    return false;
  }
  Receive& receive = *transfers_.front().receive;
  // The sender has made a copy of the same size.
  transfers_.front().count_work(payload.size(), 2, [&] { store(receive, payload); });
  if (receive.received_ >= receive.stored_size()) {
    endpoint_.complete(*finish_first().receive);
    begin_transfers();
  }
  return true;
}

void RendezvousReceiver::end_copy() {
  if (!copy_) {
    return;
  }
  if (close_copy()) {
    endpoint_.complete(*finish_first().receive);
  } else {
    begun_ = 0;
  }
}

void RendezvousReceiver::on_peer_failed() {
  end_copy();
  for (const Transfer& transfer : transfers_) {
    endpoint_.complete_failed(*transfer.receive, FailureCause::process_failed);
  }
  reset();
}

void RendezvousReceiver::reset() {
  if (copy_) {
    close_copy();
  }
  transfers_.clear();
  begun_ = 0;
  unlink_if_linked();
}

}  // namespace ductile::messaging
