#include "datatype/layout.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "datatype/buffer.hpp"
#include "datatype/cursor.hpp"
#include "datatype/strided_copy.hpp"

namespace ductile::datatype {
namespace {

/// Few enough records that they stay in the first-level cache from one member to the next.
constexpr Count records_per_tile = 64;

/// One member of many records lies at a constant stride on both sides, so it goes in one tight loop.
template <class Copy>
void copy_records(const StridedBlocks& blocks, Bytes packed_offset, Copy copy) {
  for (Count first = 0; first < blocks.count; first += records_per_tile) {
    const Count count = std::min(records_per_tile, blocks.count - first);
    const Displacement tile = blocks.offset + first * blocks.stride;
    Bytes member = packed_offset + static_cast<Bytes>(first) * blocks.size;
    for (const Pattern& part : blocks.record->parts) {
      for (Count run = 0; run < part.count; ++run) {
        const StridedBlocks column{tile + part.offset + run * part.stride, count, blocks.stride,
                                   part.unit_size};
        copy(column, member, static_cast<Displacement>(blocks.size));
        member += part.unit_size;
      }
    }
  }
}

/// Calls `copy(runs, packed_offset, packed_stride)` until `size` bytes from `offset` on are covered.
template <class Copy>
void transfer(const Layout& layout, Bytes offset, Bytes size, Copy copy) {
  if (size == 0) {
    return;
  }
  Cursor cursor(layout, offset, Cursor::Records::whole);
  for (Bytes done = 0; done < size;) {
    const StridedBlocks blocks = cursor.next(size - done);
    if (blocks.record != nullptr) {
      copy_records(blocks, done, copy);
    } else {
      copy(blocks, done, static_cast<Displacement>(blocks.size));
    }
    done += blocks.total_size();
  }
}

}  // namespace

Layout::Layout(TypeMap map) : map_(std::move(map)) {
  const Span bounds = map_.bounds.resolve();
  lower_bound_ = bounds.low;
  extent_ = bounds.length();
  if (map_.bounds.data) {
    size_ = map_.pattern.size();
    true_lower_bound_ = map_.bounds.data->low;
    true_extent_ = map_.bounds.data->length();
    is_one_run_ = map_.pattern.is_run();
    const Count most_elements = std::numeric_limits<Count>::max() / static_cast<Count>(size_);
    array_pattern_ = repeated(map_.pattern, most_elements, extent_);
  }
}

void Layout::pack(const std::byte* base, Bytes offset, std::span<std::byte> packed) const {
  transfer(*this, offset, packed.size(), [=](const StridedBlocks& runs, Bytes place, Displacement stride) {
    copy_strided(&packed[place], stride, displaced(base, runs.offset), runs.stride, runs.size, runs.count);
  });
}

void Layout::unpack(std::byte* base, Bytes offset, std::span<const std::byte> packed) const {
  transfer(*this, offset, packed.size(), [=](const StridedBlocks& runs, Bytes place, Displacement stride) {
    copy_strided(displaced(base, runs.offset), runs.stride, &packed[place], stride, runs.size, runs.count);
  });
}

}  // namespace ductile::datatype
