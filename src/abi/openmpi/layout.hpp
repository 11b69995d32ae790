#pragma once

// Open MPI's status. One in a Fortran array may be aligned only for an int.

#include <cstring>

#include "translation.hpp"

namespace ductile::abi {

/// What MPI_Abi_get_version answers where the ABI is not the standard's.
inline constexpr int abi_version = -1;
inline constexpr int abi_subversion = -1;

inline void store_hidden_fields(MPI_Status& status, Count bytes, bool cancelled) {
  std::memcpy(&status._ucount, &bytes, sizeof bytes);
  status._cancelled = cancelled ? 1 : 0;
}

inline Count bytes_of(const MPI_Status& status) {
  Count bytes = 0;
  std::memcpy(&bytes, &status._ucount, sizeof bytes);
  return bytes;
}

inline bool is_cancelled(const MPI_Status& status) {
  return status._cancelled != 0;
}

}  // namespace ductile::abi
