#pragma once

// A queue of frames in shared memory, with one writer and one reader.
//
// The writer's endpoint allocates it, and it lasts as long as the arena. A frame takes whole cache lines. Its
// first line holds a stamp, the header and up to 40 bytes of payload; the writer publishes the frame by
// storing the stamp last, with release order. So a small message moves one line, and a writer that dies
// half-way leaves nothing that the reader can see. The reader publishes its position, with release order, and
// the writer reads that only when its copy says that the ring is full.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "base/checked.hpp"
#include "base/ids.hpp"
#include "base/prefetch.hpp"
#include "transport/channel/channel.hpp"
#include "transport/shm/arena.hpp"

namespace ductile::transport::shm {

/// Counts the lines that have passed through a ring.
using RingPosition = std::uint64_t;

enum class SlotKind : std::uint8_t {
  /// The payload follows the header.
  in_ring,
  /// The payload is in the writer's pool, and its Offset follows the header.
  in_pool,
  /// No frame: the next one did not fit here, and is at the ring's start.
  wrap,
};

struct alignas(cache_line) Slot {
  static constexpr Bytes header_size = 24;

  /// The low bits of one more than the slot's position.
  std::atomic<std::uint32_t> stamp;
  std::uint16_t size;
  SlotKind slot_kind;
  std::uint8_t kind;
  std::uint64_t first;
  std::uint64_t second;

  std::byte* payload() { return reinterpret_cast<std::byte*>(this) + header_size; }
  static constexpr std::uint32_t stamp_at(RingPosition position) {
    return static_cast<std::uint32_t>(position + 1);
  }
  static constexpr RingPosition lines_for(Bytes payload) {
    return divide_rounding_up(header_size + payload, cache_line);
  }
};

struct Ring {
  static constexpr RingPosition capacity = 124;

  Address source;
  /// Whether the reader polls this ring. While it does not, the writer must use its doorbell.
  std::atomic<std::uint32_t> is_watched;
  std::atomic<std::uint32_t> writer_wants_wake;
  Offset next_at_doorbell;
  /// One more than the index of the reader's ShmReceiver for this ring, or zero until it has one. Only the
  /// reader uses it.
  std::uint32_t reader_number;

  // Apart from the rest by two lines, since processors fetch lines in pairs.
  alignas(2 * cache_line) std::atomic<RingPosition> consumed;
  alignas(2 * cache_line) std::array<Slot, capacity> slots;
};

static_assert(sizeof(Slot) == cache_line && sizeof(Ring) == 8 * kibibyte);

class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : ring_(ring), next_(ring.slots.data()) {}

  Ring& ring() const { return ring_; }
  RingPosition position() const { return position_; }

  bool has_consumed(RingPosition position) {
    if (consumed_ < position) {
      consumed_ = ring_.consumed.load(std::memory_order_acquire);
    }
    return consumed_ >= position;
  }

  /// The slot for a frame of `lines` lines, or null if the ring is full.
  Slot* claim(RingPosition lines) {
    const auto lines_to_end = static_cast<RingPosition>(end() - next_);
    if (lines > lines_to_end) [[unlikely]] {
      if (!has_room(lines_to_end + lines)) {
        return nullptr;
      }
      next_->slot_kind = SlotKind::wrap;
      publish(lines_to_end);
    }
    return has_room(lines) ? next_ : nullptr;
  }

  void publish(RingPosition lines) {
    Slot& slot = *next_;
    const std::uint32_t stamp = Slot::stamp_at(position_);
    position_ += lines;
    next_ = next_ + lines == end() ? ring_.slots.data() : next_ + lines;
    if (lines > 1) {
      holds_payload_until_ = position_ + Ring::capacity;
    }
    if (position_ < holds_payload_until_) {
      spoil_false_stamp();
    }
    slot.stamp.store(stamp, std::memory_order_release);
    // In a burst each store would otherwise wait for the reader to give up its copy from the last lap.
    prefetch_to_write(end() - next_ > lines_ahead ? next_ + lines_ahead
                                                  : next_ - (Ring::capacity - lines_ahead));
  }

 private:
  static constexpr std::ptrdiff_t lines_ahead = 4;

  Slot* end() const { return ring_.slots.data() + Ring::capacity; }

  /// One line more stays free, for spoil_false_stamp.
  bool has_room(RingPosition lines) {
    const RingPosition needed = position_ + lines + 1;
    return needed <= Ring::capacity || has_consumed(needed - Ring::capacity);
  }

  /// The line that the reader will look at next may hold old payload that reads as its stamp.
  void spoil_false_stamp() {
    const std::uint32_t expected = Slot::stamp_at(position_);
    if (next_->stamp.load(std::memory_order_relaxed) == expected) {
      next_->stamp.store(~expected, std::memory_order_relaxed);
    }
  }

  Ring& ring_;
  Slot* next_;
  RingPosition position_ = 0;
  RingPosition consumed_ = 0;
  RingPosition holds_payload_until_ = 0;
};

class RingReader {
 public:
  explicit RingReader(Ring& ring) : ring_(ring), next_(ring.slots.data()) {}

  Ring& ring() const { return ring_; }
  RingPosition position() const { return position_; }

  /// The next slot, if it has been published.
  Slot* peek() const {
    return next_->stamp.load(std::memory_order_acquire) == Slot::stamp_at(position_) ? next_ : nullptr;
  }

  RingPosition lines_to_end() const {
    return static_cast<RingPosition>(ring_.slots.data() + Ring::capacity - next_);
  }

  void consume(RingPosition lines) {
    next_ = lines == lines_to_end() ? ring_.slots.data() : next_ + lines;
    position_ += lines;
    ring_.consumed.store(position_, std::memory_order_release);
  }

 private:
  Ring& ring_;
  Slot* next_;
  RingPosition position_ = 0;
};

}  // namespace ductile::transport::shm
