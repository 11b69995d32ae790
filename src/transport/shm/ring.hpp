#pragma once

// A queue of frames in shared memory, with one writer and one reader.
//
// The writer's endpoint allocates it, and it lasts as long as the arena. A frame takes whole cache lines. Its
// first line holds a stamp, the header and up to 40 bytes of payload; the writer publishes the frame by
// storing the stamp last, with release order. So a small message moves one line, and a writer that dies
// half-way leaves nothing that the reader can see. The reader publishes its position, with release order, and
// the writer reads that only when its copy says that the ring is full.
//
// Each lap ends with a `wrap` slot, for which one line always stays free. A small ring grows by a wrap slot
// that leads to larger slots elsewhere.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/checked.hpp"
#include "base/ids.hpp"
#include "base/prefetch.hpp"
#include "transport/channel/channel.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/copy_claims.hpp"

namespace ductile::transport::shm {

/// Counts the lines that have passed through a ring.
using RingPosition = std::uint64_t;

enum class SlotKind : std::uint8_t {
  /// The payload follows the header.
  in_ring,
  /// The payload is in the writer's pool, and its Offset follows the header.
  in_pool,
  /// No frame. The next lap is in the slots at the Offset `first`, or in the same ones if that is zero.
  wrap,
};

struct alignas(cache_line) Slot {
  static constexpr Bytes header_size = 24;
  static constexpr Bytes first_line_payload = cache_line - header_size;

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

/// The first slots follow it.
struct Ring {
  /// Neither side fences between its store and its look at whether the other sleeps. A store buffer drains
  /// within microseconds, and whenever its thread is interrupted, so each side looks again after this long.
  /// Neither C++ nor a processor's manual puts a number on that: see docs/internals/memory-ordering.md.
  static constexpr os::Nanoseconds time_to_settle = os::millisecond;

  /// With the Ring itself, these many lines make 1 KiB and 8 KiB.
  static constexpr RingPosition small_capacity = 12;
  static constexpr RingPosition large_capacity = 124;

  static constexpr Bytes size_for(RingPosition capacity) { return sizeof(Ring) + capacity * sizeof(Slot); }
  /// The largest payload that lies in the ring itself.
  static constexpr Bytes payload_limit(RingPosition capacity) {
    return capacity == large_capacity ? whole_payload_limit : capacity / 3 * cache_line - Slot::header_size;
  }

  std::span<Slot> first_slots() { return {reinterpret_cast<Slot*>(this + 1), first_capacity}; }

  Address source;
  /// Whether the reader polls this ring. While it does not, the writer must use its doorbell.
  std::atomic<std::uint32_t> is_watched;
  std::atomic<std::uint32_t> writer_wants_wake;
  Offset next_at_doorbell;
  /// One more than the index of the reader's ShmReceiver for this ring, or zero until it has one. Only the
  /// reader uses it.
  std::uint32_t reader_number;
  std::uint32_t first_capacity;
  /// The writer's pool, if the reader should map it ahead of use.
  Offset pool;
  Bytes pool_size;

  /// Whether the writer has frames that it could not write yet.
  alignas(cache_line) std::atomic<bool> has_backlog;

  // Apart from the rest by two lines, since processors fetch lines in pairs.
  alignas(2 * cache_line) std::atomic<RingPosition> consumed;
  alignas(cache_line) CopyClaims claims;
};

static_assert(sizeof(Slot) == cache_line && Ring::size_for(Ring::small_capacity) == kibibyte);

class RingWriter {
 public:
  explicit RingWriter(Ring& ring) : ring_(ring), slots_(ring.first_slots()), next_(slots_.data()) {}

  Ring& ring() const { return ring_; }
  RingPosition position() const { return position_; }
  RingPosition capacity() const { return slots_.size(); }

  bool has_consumed(RingPosition position) {
    if (consumed_ < position) {
      consumed_ = ring_.consumed.load(std::memory_order_acquire);
    }
    return consumed_ >= position;
  }

  /// Asks the reader to wake the writer's endpoint when it has consumed a frame. The result, if any, is when
  /// a sleeper must look again by itself, in case the reader has done so just now.
  std::optional<os::Nanoseconds> request_wake();

  /// The slot for a frame of `lines` lines, or null if the ring is full.
  Slot* claim(RingPosition lines) { return has_known_room(lines) || try_make_room(lines) ? next_ : nullptr; }
  /// Whether `next` may be used with no look at the reader, and no wrap.
  bool has_known_room(RingPosition lines) const { return position_ + lines <= free_until_; }
  Slot& next() const { return *next_; }

  void publish(RingPosition lines) {
    Slot& slot = *next_;
    const std::uint32_t stamp = Slot::stamp_at(position_);
    position_ += lines;
    next_ += lines;
    if (lines > 1) {
      holds_payload_until_ = position_ + capacity();
    }
    if (position_ < holds_payload_until_) {
      spoil_false_stamp();
    }
    // In a burst each store would otherwise wait for the reader to give up its copy from the last lap.
    const Slot* ahead = position_ + lines_ahead <= free_until_ ? next_ + lines_ahead : nullptr;
    slot.stamp.store(stamp, std::memory_order_release);
    if (ahead != nullptr) {
      prefetch_to_write(ahead);
    }
  }

  /// Goes on in `large_capacity` new slots, which lie at that offset.
  void move_to(Offset offset, Slot* slots);

 private:
  static constexpr RingPosition lines_ahead = 4;

  RingPosition lines_to_end() const { return static_cast<RingPosition>(&slots_.back() + 1 - next_); }
  bool try_make_room(RingPosition lines);
  void wrap(Offset offset, std::span<Slot> slots);

  /// The line that the reader will look at next may hold old payload that reads as its stamp.
  void spoil_false_stamp() {
    const std::uint32_t expected = Slot::stamp_at(position_);
    if (next_->stamp.load(std::memory_order_relaxed) == expected) {
      next_->stamp.store(~expected, std::memory_order_relaxed);
    }
  }

  Ring& ring_;
  std::span<Slot> slots_;
  Slot* next_;
  RingPosition position_ = 0;
  /// A frame may end here or before, which leaves the line at this position free.
  RingPosition free_until_ = 0;
  RingPosition holds_payload_until_ = 0;
  RingPosition consumed_ = 0;
  /// Where the first lap in these slots began.
  RingPosition moved_at_ = 0;
  os::Nanoseconds request_settles_at_ = 0;
};

class RingReader {
 public:
  explicit RingReader(Ring& ring) : ring_(ring), slots_(ring.first_slots()), next_(slots_.data()) {}

  Ring& ring() const { return ring_; }
  RingPosition position() const { return position_; }
  RingPosition capacity() const { return slots_.size(); }

  /// Whether `next` has been published.
  bool has_slot() const { return next_->stamp.load(std::memory_order_acquire) == Slot::stamp_at(position_); }
  Slot& next() const { return *next_; }

  void consume(RingPosition lines) {
    next_ += lines;
    position_ += lines;
    ring_.consumed.store(position_, std::memory_order_release);
  }

  /// Consumes a wrap slot. `moved` is where its offset leads, or null.
  void wrap(Slot* moved) {
    consume(static_cast<RingPosition>(&slots_.back() + 1 - next_));
    slots_ = moved != nullptr ? std::span(moved, Ring::large_capacity) : slots_;
    next_ = slots_.data();
  }

 private:
  Ring& ring_;
  std::span<Slot> slots_;
  Slot* next_;
  RingPosition position_ = 0;
};

}  // namespace ductile::transport::shm
