#pragma once

#include <cassert>
#include <span>

#include "datatype/buffer.hpp"

namespace ductile::collective {

using datatype::Buffer;

/// Consecutive ranks or elements.
struct Range {
  Count first = 0;
  Count size = 0;

  Count end() const { return first + size; }

  /// Part `index` of `parts`, whose sizes differ by one at most.
  Range share(Count index, Count parts) const {
    const Count least = size / parts;
    const Count larger_parts = size % parts;
    return {first + index * least + (index < larger_parts ? index : larger_parts),
            least + (index < larger_parts ? 1 : 0)};
  }
};

/// Elements of one layout, an extent apart. It owns nothing.
struct Array {
  Array() = default;
  Array(const void* its_base, Count its_count, const datatype::Layout& its_layout)
      : base(datatype::displaced(its_base, 0)), count(its_count), layout(&its_layout) {}

  Array operator[](Range range) const {
    return {datatype::displaced(base, range.first * layout->extent()), range.size, *layout};
  }

  Buffer buffer() const { return {base, count, *layout}; }

  std::byte* base = nullptr;
  Count count = 0;
  const datatype::Layout* layout = nullptr;
};

/// A buffer for each rank. It owns nothing, and is needed only while a schedule is planned.
class RankBlocks {
 public:
  /// For a rank at which the argument means nothing.
  RankBlocks() = default;
  /// Regular blocks: `count` elements each, one after the other.
  RankBlocks(const void* base, Count count, const datatype::Layout& layout)
      : base_(base), count_(count), layout_(&layout), is_regular_(true) {}
  /// Regular blocks of plain bytes.
  RankBlocks(const void* base, Bytes size)
      : base_(base), count_(static_cast<Count>(size)), is_regular_(true) {}
  explicit RankBlocks(std::span<const Buffer> buffers) : buffers_(buffers) {}

  bool is_regular() const { return is_regular_; }

  Buffer operator[](Count rank) const { return is_regular() ? joined({rank, 1}) : buffers_[rank]; }

  /// The regular blocks of several ranks as one buffer.
  Buffer joined(Range ranks) const {
    assert(is_regular());
    const Range elements{ranks.first * count_, ranks.size * count_};
    if (layout_ == nullptr) {
      return {datatype::displaced(base_, elements.first), static_cast<Bytes>(elements.size)};
    }
    return Array(base_, count_, *layout_)[elements].buffer();
  }

  Bytes total_size(Range ranks) const {
    if (is_regular()) {
      return joined(ranks).size();
    }
    Bytes total = 0;
    for (const Buffer& buffer : buffers_.subspan(ranks.first, ranks.size)) {
      total += buffer.size();
    }
    return total;
  }

 private:
  const void* base_ = nullptr;
  Count count_ = 0;
  const datatype::Layout* layout_ = nullptr;
  bool is_regular_ = false;
  std::span<const Buffer> buffers_;
};

/// Some of the bytes of a contiguous buffer.
inline Buffer bytes_of(const Buffer& buffer, Bytes offset, Bytes size) {
  assert(buffer.is_contiguous() && offset + size <= buffer.size());
  return {buffer.data() + offset, size};
}

}  // namespace ductile::collective
