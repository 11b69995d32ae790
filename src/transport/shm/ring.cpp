#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

bool RingWriter::try_make_room(RingPosition lines) {
  const bool must_wrap = lines >= lines_to_end();
  const RingPosition last_needed = position_ + (must_wrap ? lines_to_end() : 0) + lines;
  if (last_needed >= moved_at_ + capacity() && !has_consumed(last_needed + 1 - capacity())) {
    return false;
  }
  if (must_wrap) {
    wrap({}, slots_);
  }
  free_until_ = std::min(std::max(consumed_, moved_at_) + capacity(), position_ + lines_to_end()) - 1;
  return true;
}

std::optional<os::Nanoseconds> RingWriter::request_wake() {
  const bool is_new = ring_.writer_wants_wake.exchange(1) == 0;
  // The time to settle counts from the request, before which the thread may have lost its processor.
  const os::Nanoseconds now = os::now();
  if (is_new) {
    request_settles_at_ = now + Ring::time_to_settle;
  }
  return now < request_settles_at_ ? std::optional(request_settles_at_) : std::nullopt;
}

void RingWriter::move_to(Offset offset, Slot* slots) {
  // The zeros of new slots can read as a stamp too.
  holds_payload_until_ = position_ + capacity() + Ring::large_capacity;
  wrap(offset, {slots, Ring::large_capacity});
  moved_at_ = position_;
  free_until_ = position_;
}

void RingWriter::wrap(Offset offset, std::span<Slot> slots) {
  Slot& slot = *next_;
  const std::uint32_t stamp = Slot::stamp_at(position_);
  slot.slot_kind = SlotKind::wrap;
  slot.first = number(offset);
  position_ += lines_to_end();
  slots_ = slots;
  next_ = slots.data();
  spoil_false_stamp();
  slot.stamp.store(stamp, std::memory_order_release);
}

}  // namespace ductile::transport::shm
