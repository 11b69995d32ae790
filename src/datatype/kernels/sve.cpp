#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/vectorised.hpp"

namespace ductile::datatype::kernels {

#ifdef __aarch64__
Kernel find_sve(ReduceOp operation, ElementType type) {
  return Vectorised<scalable_width>::find(operation, type);
}
#endif

}  // namespace ductile::datatype::kernels
