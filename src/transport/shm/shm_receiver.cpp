#include "transport/shm/shm_receiver.hpp"

#include <cstring>
#include <utility>

namespace ductile::transport::shm {
namespace {

/// Checking whether the writer sleeps on a full ring takes a fence, so it is done only once in this many
/// lines. That is enough, because a full ring holds more lines than this, and the reader has yet to pass
/// them.
constexpr RingPosition wake_check_interval = 32;
static_assert(wake_check_interval < Ring::capacity - 2 * Slot::lines_for(whole_payload_limit));

}  // namespace

void ShmReceiver::deliver_waiting() {
  // One lap at most, so that a busy writer cannot keep the reader from the others.
  const RingPosition limit = reader_.position() + Ring::capacity;
  bool more_is_welcome = true;
  while (more_is_welcome && reader_.position() < limit) {
    Slot* slot = reader_.peek();
    if (slot == nullptr) {
      return;
    }
    more_is_welcome = deliver(*slot);
    if (reader_.position() >= next_wake_check_) {
      wake_writer_if_wanted();
    }
  }
}

inline bool ShmReceiver::deliver(Slot& slot) {
  if (slot.slot_kind == SlotKind::wrap) [[unlikely]] {
    reader_.consume(reader_.lines_to_end());
    return true;
  }
  const Bytes size = slot.size;
  const std::byte* payload = slot.payload();
  RingPosition lines = Slot::lines_for(size);
  if (slot.slot_kind == SlotKind::in_pool) {
    Offset chunk{};
    std::memcpy(&chunk, payload, sizeof chunk);
    payload = arena_.at(chunk);
    lines = 1;
    // The writer may be waiting for this very chunk.
    next_wake_check_ = 0;
  }
  const bool more_is_welcome = sink_.deliver({slot.kind, slot.first, slot.second}, {payload, size});
  ++frames_received_;
  reader_.consume(lines);
  return more_is_welcome;
}

void ShmReceiver::wake_writer_if_wanted() {
  next_wake_check_ = reader_.position() + wake_check_interval;
  std::atomic_thread_fence(std::memory_order_seq_cst);
  auto& wants_wake = reader_.ring().writer_wants_wake;
  if (wants_wake.load(std::memory_order_relaxed) != 0 && wants_wake.exchange(0) != 0) {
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
  return reader_.peek() != nullptr && reader_.ring().is_watched.exchange(1) == 0;
}

bool ShmReceiver::has_been_idle() {
  return std::exchange(position_when_asked_, reader_.position()) == reader_.position();
}

}  // namespace ductile::transport::shm
