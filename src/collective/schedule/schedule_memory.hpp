#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>
#include <vector>

#include "base/checked.hpp"
#include "base/pinned.hpp"
#include "collective/schedule/scratch_cache.hpp"

namespace ductile::collective {

/// The memory of one schedule, given out piece by piece and freed all at once. A small schedule fits in this
/// object itself.
class ScheduleMemory : Pinned {
 public:
  static constexpr Bytes alignment = 16;

  /// The cache may be null. Otherwise it outlives this object.
  explicit ScheduleMemory(ScratchCache* cache) : cache_(cache) {}

  ~ScheduleMemory() {
    if (!blocks_.empty()) {
      give_back();
    }
  }

  std::byte* allocate(Bytes size) {
    if (size > static_cast<Bytes>(end_ - next_)) [[unlikely]] {
      return allocate_elsewhere(size);
    }
    return std::exchange(next_, next_ + round_up(size, alignment));
  }

  /// The object's destructor is never run.
  template <class Object, class... Arguments>
  Object& make(Arguments&&... arguments) {
    return *new (allocate(sizeof(Object))) Object(std::forward<Arguments>(arguments)...);
  }

  bool has_allocated() const { return !blocks_.empty(); }

 private:
  std::byte* allocate_elsewhere(Bytes size);
  void give_back();

  ScratchCache* cache_;
  std::vector<ScratchCache::Block> blocks_;
  std::byte* next_ = own_memory_;
  std::byte* end_ = std::end(own_memory_);
  alignas(alignment) std::byte own_memory_[3 * kibibyte];
};

}  // namespace ductile::collective
