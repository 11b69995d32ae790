#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/vectorised.hpp"

namespace ductile::datatype::kernels {

Kernel find_portable(ReduceOp operation, ElementType type) {
  return Vectorised<16>::find(operation, type);
}

}  // namespace ductile::datatype::kernels
