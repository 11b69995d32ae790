// How a channel's frames travel. remote_channel_stages.cpp has how it gets and loses its connection.

#include "transport/remote/remote_channel.hpp"

#include <algorithm>

#include "transport/remote/remote_channels.hpp"

namespace ductile::transport {

// Writing.

bool RemoteChannel::is_ready() {
  if (stage_ == Stage::idle) [[unlikely]] {
    ConnectionCache* cache = peer_card_ ? owner_.cache_for(peer_card_->network) : nullptr;
    cache != nullptr ? hang_up(Stage::queued, cache) : invite();
  } else if (owed_ != 0) [[unlikely]] {
    write_owed();
  }
  return stage_ == Stage::established && !owes(FrameType::hello);
}

std::optional<std::span<std::byte>> RemoteChannel::reserve(Bytes wanted) {
  if (!is_ready()) {
    return is_dropping() ? owner_.discarding_sender().reserve(wanted) : std::nullopt;
  }
  return connection_->reserve(wanted);
}

void RemoteChannel::commit(const FrameHeader& header) {
  // A frame that is dropped counts too, so that the job cannot be taken for drained without it.
  ++frames_sent_;
  if (stage_ == Stage::established) {
    connection_->commit(prefix_of(header));
    note_use();
  }
}

std::optional<Bytes> RemoteChannel::write(const FrameHeader& header, std::span<const std::byte> payload) {
  if (!is_ready() && !is_dropping()) {
    return std::nullopt;
  }
  const auto written = is_dropping() ? payload.size() : connection_->write(prefix_of(header), payload);
  if (written) {
    ++frames_sent_;
    note_use();
  }
  return written;
}

void RemoteChannel::note_use() {
  last_use_ = owner_.polls();
  note_work();
}

void RemoteChannel::note_work() {
  owner_.note_busy(*this);
}

void RemoteChannel::pause() {
  // A send may take some 5 µs however small it is, so those of a long burst go together.
  constexpr std::uint32_t sent_singly = 3;
  constexpr os::Nanoseconds gap_between_bursts = 20 * os::microsecond;
  constexpr Bytes worth_a_send = 32 * kibibyte;
  if (!connection_) {
    return;
  }
  const os::Nanoseconds now = os::now();
  const bool has_polled = std::exchange(burst_poll_, owner_.polls()) != owner_.polls();
  const bool is_new_burst = has_polled || now - paused_at_ > gap_between_bursts;
  burst_length_ = is_new_burst ? 1 : burst_length_ + 1;
  paused_at_ = now;
  if (burst_length_ <= sent_singly || connection_->batched() >= worth_a_send ||
      now - pushed_at_ > async_poll_interval / 2) {
    connection_->push();
    paused_at_ = pushed_at_ = os::now();
  }
  owner_.note_sending(paused_at_, is_busy());
}

void RemoteChannel::await_answer() {
  if (connection_ && !std::exchange(awaits_answer_, true)) {
    note_work();
    owner_.note_sending(os::now(), true);
  }
}

void RemoteChannel::push() {
  if (connection_) {
    write_owed();
    connection_->push();
  }
}

void RemoteChannel::owe(FrameType type) {
  owed_ |= 1U << number(type);
  note_work();
}

void RemoteChannel::write_owed() {
  for (FrameType type = FrameType::welcome; owed_ != 0; type = static_cast<FrameType>(number(type) + 1)) {
    if (!owes(type)) {
      continue;
    }
    const Card card = type == FrameType::hello ? own_card() : Card();
    const auto payload = type == FrameType::hello     ? bytes_of(card)
                         : type == FrameType::welcome ? bytes_of(proof_)
                                                      : std::span<const std::byte>();
    if ((type == FrameType::bye && connection_->is_using_payload()) ||
        !connection_->write({.type = type, .first = frames_received_, .second = calls_}, payload)) {
      return;
    }
    acknowledged_ = frames_received_;
    owed_ &= ~(1U << number(type));
  }
}

// Reading.

FrameSink& RemoteChannel::sink() {
  if (sink_ == nullptr) {
    sink_ = &owner_.sinks().sink_for(peer_);
  }
  return *sink_;
}

std::byte* RemoteChannel::place_for(const FramePrefix& prefix, Bytes size) {
  return prefix.type == FrameType::data && carries_data() ? sink().place_for(prefix.header(), size) : nullptr;
}

void RemoteChannel::on_frame(const FramePrefix& prefix, std::span<const std::byte> piece, bool is_last) {
  if (prefix.type == FrameType::data && carries_data() && !has_bye_) [[likely]] {
    is_within_frame_ = !is_last;
    awaits_answer_ = false;
    frames_received_ += is_last ? 1 : 0;
    last_use_ = owner_.polls();
    sink().deliver(prefix.header(), piece);
  } else if (is_last && prefix.first <= frames_sent_ && try_take_control(prefix, piece)) {
    confirmed_ = prefix.first;
    peer_calls_ = std::max(peer_calls_, prefix.second);
  } else {
    stage_ == Stage::calling ? connection_->refuse("a stranger answered at its address")
                             : connection_->refuse();
  }
}

bool RemoteChannel::try_take_control(const FramePrefix& prefix, std::span<const std::byte> payload) {
  if (prefix.type == FrameType::welcome && stage_ == Stage::calling) {
    const auto proof = read_record<Key>(payload);
    if (!proof || !peer_card_ || !proof->matches(peer_card_->proof)) {
      return false;
    }
    enter(Stage::established);
    owe(FrameType::hello);
  } else if (prefix.type == FrameType::hello && stage_ == Stage::answering &&
             payload.size() == sizeof(Card)) {
    peer_card_ = read_record<Card>(payload);
    enter(Stage::established);
  } else if (!carries_data() || prefix.type < FrameType::ack || prefix.type > FrameType::bye_ack) {
    return false;
  } else if (prefix.type == FrameType::ack_request && stage_ == Stage::established) {
    owe(FrameType::ack);
  } else if (prefix.type == FrameType::bye) {
    part();
    has_bye_ = true;
    owe(FrameType::bye_ack);
  } else if (prefix.type == FrameType::bye_ack) {
    has_bye_ack_ = true;
  }
  return true;
}

}  // namespace ductile::transport
