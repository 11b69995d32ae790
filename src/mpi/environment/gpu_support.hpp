#pragma once

// What a program asks before it passes a buffer on a GPU. Ductile takes none, so the program copies its data.

#include "base/error.hpp"
#include "mpi/constants.hpp"

namespace ductile::mpi {

inline int has_gpu_support() {
  return 0;
}

inline void gpu_query_support(int gpu_type, bool& is_supported) {
  if (gpu_type < constant::gpu_support_cuda || gpu_type > constant::gpu_support_hip) {
    fail(ErrorClass::arg, "gpu_type is {}, which is none of the MPIX_GPU_SUPPORT_ constants", gpu_type);
  }
  is_supported = has_gpu_support() != 0;
}

}  // namespace ductile::mpi
