#include "transport/shm/shm_receiver.hpp"

#include <cstring>
#include <utility>

namespace ductile::transport::shm {
namespace {

Offset chunk_of(Slot& slot) {
  Offset chunk{};
  std::memcpy(&chunk, slot.payload(), sizeof chunk);
  return chunk;
}

}  // namespace

void ShmReceiver::deliver_waiting() {
  // One lap at most, so that a busy writer cannot keep the reader from the others.
  const RingPosition limit = reader_.position() + reader_.capacity();
  bool more_is_welcome = true;
  while (more_is_welcome && reader_.position() < limit && has_frame()) {
    more_is_welcome = deliver(reader_.next());
  }
}

inline bool ShmReceiver::deliver(Slot& slot) {
  if (slot.slot_kind == SlotKind::wrap) [[unlikely]] {
    reader_.wrap(slot.first != 0 ? reinterpret_cast<Slot*>(arena_.at(Offset{slot.first})) : nullptr);
    wake_writer_if_wanted();
    return true;
  }
  const std::byte* payload = slot.slot_kind == SlotKind::in_pool ? arena_.at(chunk_of(slot)) : slot.payload();
  const bool more_is_welcome = sink_.deliver({slot.kind, slot.first, slot.second}, {payload, slot.size});
  consume(lines_of(slot));
  return more_is_welcome;
}

std::span<const std::byte> ShmReceiver::mapped_payload_of(Slot& slot) const noexcept {
  const std::byte* payload =
      slot.slot_kind == SlotKind::in_pool ? arena_.find(chunk_of(slot)) : slot.payload();
  return {payload, slot.slot_kind != SlotKind::wrap && payload != nullptr ? Bytes{slot.size} : 0};
}

void ShmReceiver::wake_writer() noexcept {
  if (reader_.ring().writer_wants_wake.exchange(0) != 0) {
    writer_waker_.wake_if_sleeping();
  }
}

bool ShmReceiver::try_stop_watching() {
  reader_.ring().is_watched.store(0);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return !try_reclaim();
}

bool ShmReceiver::try_reclaim() {
  // If the writer sets the flag first, the ring is on its way to the doorbell.
  return has_frame() && reader_.ring().is_watched.exchange(1) == 0;
}

bool ShmReceiver::has_been_idle() {
  return std::exchange(position_when_asked_, reader_.position()) == reader_.position();
}

}  // namespace ductile::transport::shm
