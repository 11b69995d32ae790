#pragma once

// Handles and statuses as integers. The generated handle_values.hpp converts handles, and a status has one
// layout in all languages.

#include <cstring>

#include "abi/conversion.hpp"

namespace ductile::abi {

inline int copy_status(const void* from, void* to) {
  if (from == nullptr || to == nullptr || from == MPI_STATUS_IGNORE || to == MPI_STATUS_IGNORE) {
    return MPI_ERR_ARG;
  }
  std::memcpy(to, from, sizeof(MPI_Status));
  return MPI_SUCCESS;
}

}  // namespace ductile::abi
