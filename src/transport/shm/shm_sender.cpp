#include "transport/shm/shm_sender.hpp"

#include <algorithm>
#include <cstring>

namespace ductile::transport::shm {

ShmSender::ShmSender(Arena& arena, Pool& pool, Address source, Address destination)
    : ring_offset_(arena.allocate(sizeof(Ring))),
      writer_(*reinterpret_cast<Ring*>(arena.at(ring_offset_))),
      pool_(pool),
      mailbox_(arena.mailbox(destination)),
      waker_(arena, destination),
      destination_(destination.process) {
  writer_.ring().source = source;
}

std::optional<std::span<std::byte>> ShmSender::reserve(Bytes wanted) {
  const Pool::Search search = wanted > whole_payload_limit ? pool_.find(writer_) : Pool::Search{};
  if (search.is_worth_waiting) {
    return std::nullopt;
  }
  Pool::Chunk* chunk = search.free;
  const Bytes size = std::min(wanted, chunk != nullptr ? Pool::chunk_size : whole_payload_limit);
  Slot* slot = writer_.claim(chunk != nullptr ? 1 : Slot::lines_for(size));
  if (slot == nullptr) {
    return std::nullopt;
  }
  reserved_ = {slot, chunk, size};
  return std::span(chunk != nullptr ? chunk->data : slot->payload(), size);
}

void ShmSender::commit(const FrameHeader& header) {
  const auto [slot, chunk, size] = reserved_;
  if (chunk == nullptr) {
    publish(*slot, Slot::lines_for(size), SlotKind::in_ring, header, size);
    return;
  }
  std::memcpy(slot->payload(), &chunk->offset, sizeof(Offset));
  publish(*slot, 1, SlotKind::in_pool, header, size);
  pool_.lend(*chunk, writer_);
}

std::optional<Bytes> ShmSender::write(const FrameHeader& header, std::span<const std::byte> payload) {
  if (payload.size() < Pool::chunk_size) {
    return transport::FrameSender::write(header, payload);
  }
  const auto room = reserve(payload.size());
  if (!room) {
    return std::nullopt;
  }
  if (reserved_.chunk != nullptr) {
    copier_.fill(room->data(), payload.data(), writer_.ring());
  } else {
    std::memcpy(room->data(), payload.data(), room->size());
  }
  commit(header);
  return room->size();
}

void ShmSender::request_wake() {
  writer_.ring().writer_wants_wake.store(1);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void ShmSender::ring_doorbell() {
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
