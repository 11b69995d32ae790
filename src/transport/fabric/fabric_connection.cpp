#include "transport/fabric/fabric_connection.hpp"

#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

#include <algorithm>

#include "transport/fabric/fabric_port.hpp"

namespace ductile::transport::fabric {
namespace {

constexpr FrameType offer_type = FrameType::first_private;
constexpr FrameType taken_type = FrameType{number(offer_type) + 1};
constexpr FrameType declined_type = FrameType{number(offer_type) + 2};
constexpr FrameType part_type = FrameType{number(offer_type) + 3};

/// A payload up to this size is free when `write` returns.
constexpr Bytes largest_copied = 64 * kibibyte;
/// Bounds the memory that one RMA transfer pins.
constexpr Bytes largest_offer = 4 * mebibyte;
/// A connection has at most this many packets in flight, so that one silent peer holds up only a small share
/// of the port's packets.
constexpr std::size_t most_in_flight = 16;

}  // namespace

FabricConnection::FabricConnection(ConnectionOwner& owner, FabricPort& port, CallKey key)
    : Connection(owner), port_(port), key_(key) {
  port_.add(*this);
}

FabricConnection::~FabricConnection() {
  // The peer may still be alive behind a network failure, so its RMA key must stop working.
  if (offered_region_) {
    port_.sources().forget(*offered_region_);
  }
  if (filling_ != nullptr) {
    port_.give_back(*filling_);
  }
  restart_read();
  port_.remove(*this, in_flight_);
}

void FabricConnection::note_error(std::int64_t error) {
  note_failure(port_.domain().library().describe(error == FI_ECANCELED ? FI_ECONNRESET : error));
}

// Sending.

std::optional<std::span<std::byte>> FabricConnection::room_for(Bytes wanted) {
  const Bytes size = std::min(wanted, port_.packet_size() - sizeof(PacketHeader) - sizeof(FramePrefix));
  // A long payload takes what is left of a packet, unless that is little.
  const Bytes least = size > whole_payload_limit ? whole_payload_limit : size;
  if (filling_ != nullptr && filling_->size + sizeof(FramePrefix) + least > filling_->room.size() &&
      !try_send()) {
    return std::nullopt;
  }
  if (filling_ == nullptr) {
    if (target_.endpoint == nullptr || !failure().empty() ||
        (filling_ = port_.take_packet(*this)) == nullptr) {
      return std::nullopt;
    }
    const PacketHeader header{key_, packets_sent_++};
    std::memcpy(filling_->room.data(), &header, sizeof header);
    filling_->size = sizeof header;
  }
  const std::span room = filling_->room.subspan(filling_->size + sizeof(FramePrefix));
  reserved_ = std::min(size, room.size());
  return room.first(reserved_);
}

std::optional<std::span<std::byte>> FabricConnection::reserve(Bytes wanted) {
  return offered_.empty() ? room_for(wanted) : std::nullopt;
}

void FabricConnection::commit(FramePrefix prefix) {
  prefix.size = prefix.type == offer_type ? prefix.size : static_cast<std::uint32_t>(reserved_);
  std::memcpy(&filling_->room[filling_->size], &prefix, sizeof prefix);
  filling_->size += sizeof prefix + reserved_;
}

bool FabricConnection::try_append(FramePrefix prefix, std::span<const std::byte> payload) {
  const auto room = room_for(payload.size());
  if (room) {
    copy_bytes(room->data(), payload.data(), room->size());
    commit(prefix);
  }
  return room.has_value();
}

std::optional<Bytes> FabricConnection::write(FramePrefix prefix, std::span<const std::byte> payload) {
  if (prefix.type != FrameType::data) {
    return try_append(prefix, payload) ? std::optional(payload.size()) : std::nullopt;
  }
  return payload.size() > largest_copied && port_.domain().has_rma() ? offer(prefix, payload)
                                                                     : write_copy(prefix, payload);
}

std::optional<Bytes> FabricConnection::offer(FramePrefix prefix, std::span<const std::byte> payload) {
  if (!reserve(sizeof(Offer))) {
    return std::nullopt;
  }
  offered_ =
      payload.first(std::min({payload.size(), largest_offer, port_.domain().info().ep_attr->max_msg_size}));
  offered_region_ = port_.sources().find_or_register(offered_, target_.endpoint);
  // An offer without a key tells the receiver that the payload follows in `part` frames.
  Offer offer{.key = FI_KEY_NOTAVAIL};
  if (offered_region_) {
    offer = {reinterpret_cast<std::uintptr_t>(offered_.data()) - offered_region_->origin,
             offered_region_->key};
  }
  prefix.type = offer_type;
  prefix.size = static_cast<std::uint32_t>(offered_.size());
  try_append(prefix, bytes_of(offer));
  push();
  return prefix.size;
}

void FabricConnection::send_parts() {
  while (!offered_.empty() && !offered_region_ && try_append({.type = part_type}, offered_)) {
    offered_ = offered_.subspan(reserved_);
  }
}

bool FabricConnection::try_send() {
  if (in_flight_ >= most_in_flight) {
    port_.read_completions();
  }
  if (in_flight_ >= most_in_flight || !failure().empty()) {
    return false;
  }
  const ssize_t result = fi_send(target_.endpoint, filling_->room.data(), filling_->size,
                                 filling_->descriptor, target_.address, filling_);
  if (result == 0) {
    filling_ = nullptr;
    ++in_flight_;
    note_news();
  } else if (result != -FI_EAGAIN) {
    note_error(result);
  }
  return result == 0;
}

bool FabricConnection::try_send_packet(std::span<const std::byte> bytes) {
  if ((filling_ = port_.take_packet(*this)) != nullptr) {
    std::ranges::copy(bytes, filling_->room.begin());
    filling_->size = bytes.size();
  }
  return filling_ != nullptr;
}

void FabricConnection::push() {
  if (arriving_ && arriving_->stage == Arriving::Stage::to_read) {
    begin_read(*arriving_);
  }
  if (answer_due_ && try_append({.type = *answer_due_}, {})) {
    answer_due_.reset();
  }
  send_parts();
  if (filling_ != nullptr && filling_->size > sizeof(PacketHeader)) {
    try_send();
  }
}

void FabricConnection::note_sent(int error) {
  --in_flight_;
  error != 0 ? note_error(error) : note_news();
}

bool FabricConnection::has_unsent() const {
  return batched() > sizeof(PacketHeader) || in_flight_ > 0 || is_using_payload() || arriving_ || answer_due_;
}

// Receiving.

void FabricConnection::on_packet(std::uint64_t sequence, std::span<const std::byte> frames) {
  constexpr std::size_t most_early = 4096;
  note_news();
  if (sequence != packets_received_) {
    early_.try_emplace(sequence, frames.begin(), frames.end());
    if (early_.size() > most_early) {
      refuse("a packet has been lost");
    }
    return;
  }
  take_frames(frames);
  while (const auto next = early_.extract(++packets_received_)) {
    take_frames(next.mapped());
  }
}

void FabricConnection::take_frames(std::span<const std::byte> frames) {
  while (!frames.empty() && !is_refused()) {
    const auto prefix = read_record<FramePrefix>(frames);
    const Bytes size = !prefix ? 0 : prefix->type == offer_type ? sizeof(Offer) : prefix->size;
    if (!prefix || size > frames.size() - sizeof *prefix) {
      return refuse();
    }
    const std::span payload = frames.subspan(sizeof *prefix, size);
    frames = frames.subspan(sizeof *prefix + size);
    if (prefix->type < FrameType::first_private) {
      owner().on_frame(*prefix, payload, true);
    } else if (!try_take_private(*prefix, payload)) {
      refuse();
    }
  }
}

bool FabricConnection::try_take_private(const FramePrefix& prefix, std::span<const std::byte> payload) {
  if (prefix.type == offer_type && !arriving_ && prefix.size > 0) {
    const Offer offer = read_record<Offer>(payload).value_or(Offer());
    arriving_ = {prefix, offer, prefix.size,
                 offer.key == FI_KEY_NOTAVAIL ? Arriving::Stage::declined : Arriving::Stage::to_read};
    arriving_->prefix.type = FrameType::data;
  } else if ((prefix.type == taken_type || prefix.type == declined_type) && offered_region_) {
    offered_region_.reset();
    offered_ = prefix.type == taken_type ? offered_.first(0) : offered_;
  } else if (prefix.type == part_type && arriving_ && arriving_->stage == Arriving::Stage::declined &&
             payload.size() <= arriving_->missing) {
    const FramePrefix frame = arriving_->prefix;
    if ((arriving_->missing -= payload.size()) == 0) {
      arriving_.reset();
    }
    owner().on_frame(frame, payload, !arriving_);
  } else {
    return false;
  }
  return true;
}

void FabricConnection::begin_read(Arriving& frame) {
  if (!port_.has_room_for_read() || target_.endpoint == nullptr || !failure().empty()) {
    return;
  }
  frame.place = owner().place_for(frame.prefix, frame.missing);
  const Target target = frame.place != nullptr ? target_for_reads() : Target();
  if (!frame.region && target.endpoint != nullptr) {
    frame.region = port_.destinations().find_or_register({frame.place, frame.missing}, target.endpoint);
  }
  if (!frame.region) {
    frame.stage = Arriving::Stage::declined;
    answer_due_ = declined_type;
    return;
  }
  WorkRequest& work = port_.begin_read(*this);
  const ssize_t result = fi_read(target.endpoint, frame.place, frame.missing, frame.region->descriptor,
                                 target.address, frame.offer.address, frame.offer.key, &work);
  if (result == 0) {
    frame.stage = Arriving::Stage::reading;
    read_ = &work;
    return note_news();
  }
  port_.end_read(work);
  if (result != -FI_EAGAIN) {
    note_error(result);
  }
}

void FabricConnection::note_read(int error) {
  read_ = nullptr;
  if (error != 0 || !arriving_) {
    return note_error(error);
  }
  arriving_->stage = Arriving::Stage::read;
  note_news();
}

void FabricConnection::finish_read() {
  if (arriving_ && arriving_->stage == Arriving::Stage::read) {
    const Arriving frame = std::move(*arriving_);
    arriving_.reset();
    answer_due_ = taken_type;
    owner().on_frame(frame.prefix, {frame.place, frame.missing}, true);
    push();
  }
}

void FabricConnection::restart_read() {
  if (arriving_ && read_ != nullptr) {
    port_.abandon_read(*std::exchange(read_, nullptr));
    arriving_->stage = Arriving::Stage::to_read;
  }
  if (arriving_) {
    arriving_->region.reset();
  }
}

}  // namespace ductile::transport::fabric
