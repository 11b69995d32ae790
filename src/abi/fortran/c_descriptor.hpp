#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "abi/fortran/array_descriptor.hpp"

namespace ductile::fortran {

/// How gfortran passes a buffer to a procedure with BIND(C): its CFI_cdesc_t. Only in this form does gfortran
/// pass a component of each element, such as `particles(:)%mass`, in place and not as a temporary copy.
struct CDescriptor {
  struct Dimension {
    std::ptrdiff_t lower_bound;
    /// It is -1 in the last dimension of an array of assumed size.
    std::ptrdiff_t extent;
    /// In bytes.
    std::ptrdiff_t stride;
  };

  void* address;
  std::ptrdiff_t element_size;
  std::int32_t version;
  std::int8_t rank;
  std::int8_t attribute;
  std::int16_t type;
  /// Only the first `rank` exist.
  Dimension dimensions[ArrayDescriptor::max_rank];
};

/// Turns a CDescriptor into an ArrayDescriptor, for the entry point that has the standard's specific
/// procedure name. A profiler may have replaced that entry point.
class Converted {
 public:
  explicit Converted(const CDescriptor* given) {
    constexpr std::int8_t derived_type = 5;
    const int rank = given->address != nullptr ? given->rank : 0;
    const std::ptrdiff_t size = std::max<std::ptrdiff_t>(given->element_size, 1);
    std::ptrdiff_t divisor = 0;
    for (int index = 0; index < rank; ++index) {
      divisor = std::gcd(divisor, given->dimensions[index].stride);
    }
    descriptor_.address = given->address;
    descriptor_.offset = 0;
    descriptor_.element_size = given->element_size;
    descriptor_.version = 0;
    descriptor_.rank = static_cast<std::int8_t>(rank);
    descriptor_.type = derived_type;
    descriptor_.attribute = 0;
    descriptor_.span = divisor % size == 0 ? size : divisor;
    for (int index = 0; index < rank; ++index) {
      const CDescriptor::Dimension& dimension = given->dimensions[index];
      descriptor_.dimensions[index] = {dimension.stride / descriptor_.span, 1, dimension.extent};
      descriptor_.offset -= descriptor_.dimensions[index].stride;
    }
  }

  operator const ArrayDescriptor*() const { return &descriptor_; }

 private:
  ArrayDescriptor descriptor_;
};

}  // namespace ductile::fortran
