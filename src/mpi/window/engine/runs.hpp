#pragma once

#include <algorithm>
#include <optional>

#include "base/ids.hpp"
#include "datatype/bounds.hpp"

namespace ductile::mpi::rma {

/// `count` runs of `size` bytes, `stride` apart, from an offset in a member's memory. Neither `count` nor
/// `size` is zero.
struct Runs {
  Displacement offset = 0;
  Bytes size = 0;
  Count count = 1;
  Displacement stride = 0;

  Bytes total_size() const { return static_cast<Bytes>(count) * size; }

  /// From the lowest byte to past the highest, or nothing if that overflows.
  std::optional<datatype::Span> span() const {
    Displacement last = 0;
    Displacement high = 0;
    if (__builtin_mul_overflow(count - 1, stride, &last) || __builtin_add_overflow(last, offset, &last) ||
        __builtin_add_overflow(std::max(offset, last), size, &high)) {
      return std::nullopt;
    }
    return datatype::Span{std::min(offset, last), high};
  }

  bool lie_within(Bytes limit) const {
    const std::optional<datatype::Span> bounds = span();
    return bounds && bounds->low >= 0 && static_cast<Bytes>(bounds->high) <= limit;
  }
};

}  // namespace ductile::mpi::rma
