#pragma once

#include <optional>

#include "transport/shm/arena.hpp"
#include "transport/shm/budget.hpp"

namespace ductile::transport::shm {

/// Gives one endpoint the memory for its rings, within its budget.
class RingAllocator {
 public:
  RingAllocator(Arena& arena, const Budget& budget) : arena_(arena), budget_(budget) {}

  /// A Ring that knows its capacity, and is otherwise zeros.
  Offset add_ring() {
    const RingPosition capacity = budget_.is_ample() ? Ring::large_capacity : Ring::small_capacity;
    const Offset offset = allocate(Ring::size_for(capacity));
    reinterpret_cast<Ring*>(arena_.at(offset))->first_capacity = capacity;
    return offset;
  }

  /// The slots for a small ring that grows, unless the budget is spent.
  std::optional<Offset> add_large_slots() {
    if (grown_ >= budget_.large_rings()) {
      return std::nullopt;
    }
    ++grown_;
    return allocate(Ring::size_for(Ring::large_capacity));
  }

 private:
  /// Small rings share pages.
  Offset allocate(Bytes size) {
    if (size >= os::smallest_page) {
      return arena_.allocate(size);
    }
    const Offset offset = number(spare_) % os::page_size() != 0 ? spare_ : arena_.allocate(os::page_size());
    spare_ = Offset{number(offset) + size};
    return offset;
  }

  Arena& arena_;
  const Budget& budget_;
  Offset spare_{};
  std::size_t grown_ = 0;
};

}  // namespace ductile::transport::shm
