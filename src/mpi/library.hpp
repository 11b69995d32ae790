#pragma once

#include "mpi/binding/abi_profile.hpp"

namespace ductile::mpi {

/// Creates the state of every chapter and joins the chapters up. It is called once, as the library is loaded.
void create_library(const AbiProfile& profile);

}  // namespace ductile::mpi
