#pragma once

#include <span>

#include "datatype/layout.hpp"

// The layouts of MPI's type constructors. The caller has checked the arguments: counts are not negative, and
// ranges lie within their arrays. A size or displacement that overflows fails with `value_too_large`.

namespace ductile::datatype {

using LayoutRef = Ref<const Layout>;

LayoutRef predefined(ElementType type);
/// MPI-1's MPI_LB and MPI_UB: no data, only a bound for the struct that has them as members.
LayoutRef lower_bound_marker();
LayoutRef upper_bound_marker();

LayoutRef contiguous(Count count, const Layout& element);
LayoutRef vector(Count count, Count block_length, Count stride, const Layout& element);
LayoutRef hvector(Count count, Count block_length, Displacement stride, const Layout& element);
LayoutRef resized(const Layout& element, Displacement lower_bound, Displacement extent);

/// Makes a struct, or any of the indexed types, block by block.
class StructBuilder {
 public:
  /// Adds `length` elements, `displacement` bytes from the start.
  void add(Count length, Displacement displacement, const Layout& element);
  /// Adds `length` elements, from the one at `index` on.
  void add_indexed(Count length, Count index, const Layout& element);
  LayoutRef finish() &&;

 private:
  TypeMapJoiner joiner_;
};

/// The indices that are chosen in one dimension of an array: blocks of `block_length`, `period` apart from
/// `first` on. The array's `size` may cut the last block short.
struct AxisSelection {
  Count size = 0;
  Count first = 0;
  Count block_length = 0;
  Count period = 0;

  /// A subarray's `length` indices from `start` on.
  static AxisSelection range(Count size, Count start, Count length);
  /// What one of `processes` gets when blocks are dealt out in turn. A block distribution is the case in
  /// which one round is enough.
  static AxisSelection dealt(Count size, Count block_length, Count process, Count processes);
};

enum class ArrayOrder { last_index_fastest, first_index_fastest };

/// Part of an array, with the extent of the whole: a subarray or a darray.
LayoutRef array_part(std::span<const AxisSelection> dimensions, ArrayOrder order, const Layout& element);

}  // namespace ductile::datatype
