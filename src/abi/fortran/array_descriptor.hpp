#pragma once

#include <cstddef>
#include <cstdint>

#include "abi/fortran/addresses.hpp"

namespace ductile::fortran {

/// How gfortran, since version 8, passes a buffer of any type and rank to a procedure without BIND(C).
struct ArrayDescriptor {
  static constexpr int max_rank = 15;

  struct Dimension {
    /// In units of `span`.
    std::ptrdiff_t stride;
    std::ptrdiff_t lower_bound;
    /// It is -1 in the last dimension of an array of assumed size.
    std::ptrdiff_t upper_bound;
  };

  /// The first element.
  void* address;
  std::ptrdiff_t offset;
  std::ptrdiff_t element_size;
  std::int32_t version;
  std::int8_t rank;
  std::int8_t type;
  std::int16_t attribute;
  std::ptrdiff_t span;
  /// Only the first `rank` exist.
  Dimension dimensions[max_rank];
};

inline bool is_in_place(const ArrayDescriptor* descriptor) {
  return is_in_place(descriptor->address);
}

}  // namespace ductile::fortran
