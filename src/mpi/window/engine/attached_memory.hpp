#pragma once

#include <map>
#include <mutex>
#include <span>

#include "base/error.hpp"
#include "mpi/window/engine/runs.hpp"

namespace ductile::mpi::rma {

/// The memory that a member has attached to a dynamic window. Any thread may use it.
class AttachedMemory {
 public:
  /// These fail if the memory overlaps what is attached, or is not attached.
  void attach(const void* base, Bytes size) {
    const auto start = reinterpret_cast<Displacement>(base);
    Displacement end = 0;
    if (__builtin_add_overflow(start, size, &end) || (base == nullptr && size != 0)) {
      fail(ErrorClass::rma_attach, "base is {} and size is {}, and no process has such memory", base, size);
    }
    const std::lock_guard lock(mutex_);
    if (size == 0) {
      ++empty_regions_[start];
      return;
    }
    const auto next = regions_.lower_bound(end);
    if (next != regions_.begin() && std::prev(next)->second > start) {
      fail(ErrorClass::rma_attach, "the {} bytes at {} overlap the memory that is attached at {:#x}", size,
           base, std::prev(next)->first);
    }
    regions_.emplace_hint(next, start, end);
  }

  void detach(const void* base) {
    const auto start = reinterpret_cast<Displacement>(base);
    const std::lock_guard lock(mutex_);
    if (const auto empty = empty_regions_.find(start); empty != empty_regions_.end()) {
      if (--empty->second == 0) {
        empty_regions_.erase(empty);
      }
    } else if (regions_.erase(start) == 0) {
      fail(ErrorClass::rma_attach, "base is {}, and no memory is attached at that address", base);
    }
  }

  /// Whether every byte is attached. The offsets are addresses.
  bool hold(std::span<const Runs> place) const {
    const std::lock_guard lock(mutex_);
    for (const Runs& runs : place) {
      const std::optional<datatype::Span> span = runs.span();
      if (!span) {
        return false;
      }
      if (cover(span->low, span->high)) {
        continue;
      }
      // The gaps between the runs need not be attached.
      for (Count index = 0; index < runs.count; ++index) {
        const Displacement low = runs.offset + index * runs.stride;
        if (!cover(low, low + static_cast<Displacement>(runs.size))) {
          return false;
        }
      }
    }
    return true;
  }

 private:
  bool cover(Displacement low, Displacement high) const {
    auto region = regions_.upper_bound(low);
    if (region == regions_.begin()) {
      return false;
    }
    for (--region; region != regions_.end() && region->first <= low; ++region) {
      low = std::max(low, region->second);
      if (low >= high) {
        return true;
      }
    }
    return false;
  }

  mutable std::mutex mutex_;
  /// The end of each region, by its start.
  std::map<Displacement, Displacement> regions_;
  /// Empty regions overlap nothing, and may share their start with another.
  std::map<Displacement, Count> empty_regions_;
};

}  // namespace ductile::mpi::rma
