#pragma once

#include <cstddef>
#include <cstdint>

#include "abi/fortran/array_descriptor.hpp"

namespace ductile::fortran {

/// How gfortran passes a buffer to a procedure with BIND(C): its CFI_cdesc_t. Only so does it pass a
/// component of each element, such as `particles(:)%mass`, in place and not as a temporary copy.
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

/// The same buffer for the entry point with the standard's specific name, which a profiler may have replaced.
class Converted {
 public:
  explicit Converted(const CDescriptor* given);

  operator const ArrayDescriptor*() const { return &descriptor_; }

 private:
  ArrayDescriptor descriptor_;
};

}  // namespace ductile::fortran
