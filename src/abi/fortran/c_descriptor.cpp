#include "abi/fortran/c_descriptor.hpp"

#include <algorithm>
#include <numeric>

namespace ductile::fortran {

Converted::Converted(const CDescriptor* given) {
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

}  // namespace ductile::fortran
