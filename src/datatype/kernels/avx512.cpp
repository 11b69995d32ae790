#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/vectorised.hpp"

namespace ductile::datatype::kernels {

#ifdef __x86_64__
Kernel find_avx512(ReduceOp operation, ElementType type) {
  return Vectorised<64>::find(operation, type);
}
#endif

}  // namespace ductile::datatype::kernels
