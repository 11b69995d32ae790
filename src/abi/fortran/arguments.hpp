#pragma once

// The adapters that the generated entry points put around Fortran's arguments, as api/fortran.toml says. An
// adapter converts to the C argument, lives until the C function has returned, and stores its output as it
// is destroyed.

#include "abi/fortran/addresses.hpp"
#include "abi/fortran/attributes.hpp"
#include "abi/fortran/callbacks.hpp"
#include "abi/fortran/handles.hpp"
#include "abi/fortran/integers.hpp"
#include "abi/fortran/staging.hpp"
#include "abi/fortran/strings.hpp"

namespace ductile::fortran {

/// In mpi_f08, IERROR is optional.
inline void set_ierror(int* ierror, int code) {
  if (ierror != nullptr) {
    *ierror = code;
  }
}

}  // namespace ductile::fortran
