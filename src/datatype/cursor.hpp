#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "base/pinned.hpp"
#include "datatype/layout.hpp"

namespace ductile::datatype {

/// `count` equal blocks of memory, `stride` apart. A block is a run of `size` bytes, or a `record` of as
/// many.
struct StridedBlocks {
  Displacement offset = 0;
  Count count = 0;
  Displacement stride = 0;
  Bytes size = 0;
  const PatternList* record = nullptr;

  Bytes total_size() const { return static_cast<Bytes>(count) * size; }
};

/// A place in the packed form of an array of elements, which tells where the next bytes lie in memory. The
/// layout must have data, and outlive the cursor.
class Cursor : Pinned {
 public:
  /// Whether `next` may return records, or only runs.
  enum class Records : bool { split, whole };

  Cursor(const Layout& layout, Bytes offset, Records records = Records::split);

  /// Moves past as many of the next bytes as have one shape: at least one, and at most `limit`.
  StridedBlocks next(Bytes limit) {
    while (true) {
      while (level_->index == level_->pattern->count) {
        leave_pattern();
      }
      const Pattern& pattern = *level_->pattern;
      if (!pattern.inner) {
        return into_run_ == 0 && limit >= pattern.unit_size ? take_units(limit) : take_part_of_run(limit);
      }
      if (records_ == Records::whole && pattern.inner->is_record && limit >= pattern.unit_size) {
        return take_units(limit);
      }
      enter(pattern.inner->parts.data());
    }
  }

 private:
  /// A unit of a pattern in a list. The levels from the outermost list inwards make a stack.
  struct Level {
    const Pattern* pattern;
    const Pattern* last;
    Count index;
    /// Unsigned, because the count of elements is the caller's and may take the sum out of range.
    std::uint64_t origin;

    std::uint64_t unit_offset() const {
      return origin + static_cast<std::uint64_t>(pattern->offset) +
             static_cast<std::uint64_t>(index) * static_cast<std::uint64_t>(pattern->stride);
    }
  };

  void enter(const Pattern* part) {
    level_[1] = {part, &level_->pattern->inner->parts.back(), 0, level_->unit_offset()};
    ++level_;
  }

  void leave_pattern() {
    if (level_->pattern == level_->last) {
      --level_;
      ++level_->index;
    } else {
      ++level_->pattern;
      level_->index = 0;
    }
  }

  StridedBlocks take_units(Bytes limit) {
    const Pattern& pattern = *level_->pattern;
    StridedBlocks blocks{static_cast<Displacement>(level_->unit_offset()), pattern.count - level_->index,
                         pattern.stride, pattern.unit_size, pattern.inner.get()};
    if (blocks.total_size() > limit) {
      blocks.count = static_cast<Count>(limit / pattern.unit_size);
    }
    level_->index += blocks.count;
    return blocks;
  }

  StridedBlocks take_part_of_run(Bytes limit) {
    const Bytes run_size = level_->pattern->unit_size;
    const StridedBlocks part{.offset = static_cast<Displacement>(level_->unit_offset() + into_run_),
                             .count = 1,
                             .size = std::min(limit, run_size - into_run_)};
    into_run_ += part.size;
    if (into_run_ == run_size) {
      into_run_ = 0;
      ++level_->index;
    }
    return part;
  }

  std::array<Level, 8> shallow_levels_;
  std::vector<Level> deep_levels_;
  Level* level_ = shallow_levels_.data();
  Bytes into_run_ = 0;
  Records records_;
};

/// Calls `visit(displacement, size)`, in order, for each run of memory that holds part of the `size` packed
/// bytes from `offset` on. Runs that touch are reported as one.
template <class Visitor>
void for_each_run(const Layout& layout, Bytes offset, Bytes size, Visitor visit) {
  if (size == 0) {
    return;
  }
  Displacement run_offset = 0;
  Bytes run_size = 0;
  for (Cursor cursor(layout, offset); size > 0;) {
    const StridedBlocks blocks = cursor.next(size);
    size -= blocks.total_size();
    for (Count index = 0; index < blocks.count; ++index) {
      const Displacement block_offset = blocks.offset + index * blocks.stride;
      if (block_offset != run_offset + static_cast<Displacement>(run_size)) {
        if (run_size > 0) {
          visit(run_offset, run_size);
        }
        run_offset = block_offset;
        run_size = 0;
      }
      run_size += blocks.size;
    }
  }
  visit(run_offset, run_size);
}

}  // namespace ductile::datatype
