#pragma once

#include "datatype/kernels/reduction.hpp"

namespace ductile::datatype::kernels {

// Arithmetic and bitwise operations on the numbers that vector registers hold. Null for anything else.
Kernel find_avx2(ReduceOp operation, ElementType type);
Kernel find_avx512(ReduceOp operation, ElementType type);
Kernel find_sve(ReduceOp operation, ElementType type);

/// The operations that the vector kernels leave. Null for those they have, and for those not defined.
Kernel find_scalar(ReduceOp operation, ElementType type);

}  // namespace ductile::datatype::kernels
