#include "datatype/strided_copy.hpp"

#include <cstring>

namespace ductile::datatype {
namespace {

struct StridedCopy {
  std::byte* to;
  Displacement to_stride;
  const std::byte* from;
  Displacement from_stride;
  Bytes size;
  Count count;
};

/// A size that is known at compile time makes each block one load and one store.
template <Bytes size>
[[gnu::always_inline]] inline void copy_exactly(StridedCopy blocks) {
  Count index = 0;
  for (; index + 4 <= blocks.count; index += 4) {
    std::byte* to = blocks.to + index * blocks.to_stride;
    const std::byte* from = blocks.from + index * blocks.from_stride;
    std::memcpy(to, from, size);
    std::memcpy(to + blocks.to_stride, from + blocks.from_stride, size);
    std::memcpy(to + 2 * blocks.to_stride, from + 2 * blocks.from_stride, size);
    std::memcpy(to + 3 * blocks.to_stride, from + 3 * blocks.from_stride, size);
  }
  for (; index < blocks.count; ++index) {
    std::memcpy(blocks.to + index * blocks.to_stride, blocks.from + index * blocks.from_stride, size);
  }
}

/// Two moves of `width` bytes that may overlap cover any block of up to twice that size.
template <Bytes width>
[[gnu::always_inline]] inline void copy_from_both_ends(StridedCopy blocks) {
  const Bytes tail = blocks.size - width;
  for (Count index = 0; index < blocks.count; ++index) {
    std::byte* to = blocks.to + index * blocks.to_stride;
    const std::byte* from = blocks.from + index * blocks.from_stride;
    std::memcpy(to, from, width);
    std::memcpy(to + tail, from + tail, width);
  }
}

template <Bytes width>
[[gnu::always_inline]] inline void copy_at_least(StridedCopy blocks) {
  if (blocks.size == width) {
    copy_exactly<width>(blocks);
  } else {
    copy_from_both_ends<width>(blocks);
  }
}

}  // namespace

void copy_strided(std::byte* to, Displacement to_stride, const std::byte* from, Displacement from_stride,
                  Bytes size, Count count) {
  const StridedCopy blocks{to, to_stride, from, from_stride, size, count};
  if (size > 64) {
    for (Count index = 0; index < count; ++index) {
      std::memcpy(to + index * to_stride, from + index * from_stride, size);
    }
  } else if (size >= 32) {
    copy_from_both_ends<32>(blocks);
  } else if (size >= 16) {
    copy_at_least<16>(blocks);
  } else if (size >= 8) {
    copy_at_least<8>(blocks);
  } else if (size >= 4) {
    copy_at_least<4>(blocks);
  } else if (size >= 2) {
    copy_at_least<2>(blocks);
  } else {
    copy_exactly<1>(blocks);
  }
}

}  // namespace ductile::datatype
