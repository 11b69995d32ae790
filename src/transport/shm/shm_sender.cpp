#include "transport/shm/shm_sender.hpp"

#include <algorithm>
#include <cstring>

#include "base/error_of.hpp"

namespace ductile::transport::shm {

ShmSender::ShmSender(Arena& arena, RingAllocator& rings, Pool& pool, Address source, Address destination)
    : ring_offset_(rings.add_ring()),
      writer_(*reinterpret_cast<Ring*>(arena.at(ring_offset_))),
      whole_limit_(Ring::payload_limit(writer_.capacity())),
      arena_(arena),
      rings_(rings),
      pool_(pool),
      mailbox_(arena.mailbox(destination)),
      waker_(arena, destination),
      destination_(destination.process) {
  Ring& ring = writer_.ring();
  ring.source = source;
  if (writer_.capacity() == Ring::large_capacity) {
    ring.pool = pool.offset();
    ring.pool_size = pool.size();
  }
}

std::optional<std::span<std::byte>> ShmSender::reserve(Bytes wanted) {
  const Pool::Search search = wanted > whole_limit_ ? pool_.find(writer_, wanted) : Pool::Search{};
  const bool is_in_pool = !search.chunk.empty();
  const Bytes size = std::min(wanted, whole_limit_);
  Slot* slot = search.is_worth_waiting ? nullptr : writer_.claim(is_in_pool ? 1 : Slot::lines_for(size));
  if (slot == nullptr) {
    return std::nullopt;
  }
  reserved_ = is_in_pool ? search.chunk : std::span(slot->payload(), size);
  reserved_offset_ = search.offset;
  return reserved_;
}

void ShmSender::commit(const FrameHeader& header) {
  if (reserved_offset_ == Offset{}) {
    publish(writer_.next(), Slot::lines_for(reserved_.size()), SlotKind::in_ring, header, reserved_.size());
    return;
  }
  publish_chunk(header, reserved_offset_, reserved_.size());
  pool_.lend(reserved_, writer_);
}

std::optional<Bytes> ShmSender::write(const FrameHeader& header, std::span<const std::byte> payload) {
  const auto room = reserve(payload.size());
  if (!room) {
    return std::nullopt;
  }
  copier_.fill(*room, payload.data(), writer_.ring());
  commit(header);
  return room->size();
}

std::optional<Bytes> ShmSender::try_write_again(const FrameHeader& header, const ChunkLabel& label,
                                                Bytes most) {
  const Pool::Search found = pool_.find_labelled(label);
  if (found.chunk.empty() || found.chunk.size() > most || writer_.claim(1) == nullptr) {
    return std::nullopt;
  }
  publish_chunk(header, found.offset, found.chunk.size());
  pool_.lend_again(found.chunk, writer_);
  return found.chunk.size();
}

bool ShmSender::try_write_longer(FrameHeader header, std::span<const std::byte> payload,
                                 std::uint64_t payload_id) noexcept {
  // The lines of a chunk have left the reader's cache, and can be written without fetching them.
  constexpr RingPosition most_lines_better_in_ring = 8;
  const RingPosition lines = Slot::lines_for(payload.size());
  return (lines > most_lines_better_in_ring && try_write_whole_chunk(header, payload, payload_id)) ||
         (payload.size() <= whole_limit_ && try_write_in_ring(header, payload.data(), payload.size(), lines));
}

bool ShmSender::try_write_whole_chunk(const FrameHeader& header, std::span<const std::byte> payload,
                                      std::uint64_t payload_id) noexcept {
  const ChunkLabel label{payload_id};
  if (!pool_.is_prepared() || writer_.claim(1) == nullptr) {
    return false;
  }
  if (payload_id != 0 && pool_.find_labelled(label).chunk.size() == payload.size()) {
    return try_write_again(header, label, payload.size()).has_value();
  }
  const Pool::Search found = pool_.find(writer_, payload.size());
  if (found.chunk.size() != payload.size()) {
    return false;
  }
  copier_.fill(found.chunk, payload.data(), writer_.ring());
  publish_chunk(header, found.offset, payload.size());
  pool_.lend(found.chunk, writer_);
  if (payload_id != 0) {
    pool_.label(found.chunk, label);
  }
  return true;
}

void ShmSender::label_latest(const ChunkLabel& label) {
  if (reserved_offset_ != Offset{}) {
    pool_.label(reserved_, label);
  }
}

void ShmSender::publish_chunk(const FrameHeader& header, Offset chunk, Bytes size) {
  Slot& slot = writer_.next();
  std::memcpy(slot.payload(), &chunk, sizeof chunk);
  publish(slot, 1, SlotKind::in_pool, header, size);
}

bool ShmSender::try_make_room(RingPosition lines) noexcept {
  return writer_.claim(lines) != nullptr || (try_grow() && writer_.claim(lines) != nullptr);
}

bool ShmSender::try_grow() noexcept {
  if (writer_.capacity() == Ring::large_capacity) {
    return false;
  }
  // A ring that cannot grow still works.
  error_of([this] {
    if (const auto slots = rings_.add_large_slots()) {
      writer_.move_to(*slots, reinterpret_cast<Slot*>(arena_.at(*slots)));
    }
  });
  whole_limit_ = Ring::payload_limit(writer_.capacity());
  return writer_.capacity() == Ring::large_capacity;
}

void ShmSender::change_backlog() {
  has_backlog_ = !has_backlog_;
  writer_.ring().has_backlog.store(has_backlog_, std::memory_order_relaxed);
  if (has_backlog_) {
    ++mailbox_.backlogs;
    waker_.wake_if_sleeping();
  } else {
    --mailbox_.backlogs;
  }
}

std::optional<os::Nanoseconds> ShmSender::request_wake() {
  const auto for_ring = writer_.request_wake();
  const auto for_pool = pool_.request_wake();
  return for_ring && for_pool ? std::min(for_ring, for_pool) : for_ring ? for_ring : for_pool;
}

void ShmSender::ring_doorbell() noexcept {
  Ring& ring = writer_.ring();
  // The reader may have noticed the frame and taken the ring back.
  if (ring.is_watched.exchange(1) != 0) {
    return;
  }
  Offset top = mailbox_.doorbell.load();
  do {
    ring.next_at_doorbell = top;
  } while (!mailbox_.doorbell.compare_exchange_weak(top, ring_offset_));
  waker_.wake_if_sleeping();
}

}  // namespace ductile::transport::shm
