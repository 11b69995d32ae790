#pragma once

#include "abi/entry.hpp"
#include "mpi/reinit/reinit.hpp"

namespace ductile::abi {

/// OMPI_Reinit. It returns what the program's function returns, and no error code.
inline int restart_point(int argc, char** argv, MPI_Restart_point point) {
  static_assert(OMPI_REINIT_NEW == MPIX_REINIT_NEW && OMPI_REINIT_REINITED == MPIX_REINIT_SURVIVOR &&
                OMPI_REINIT_RESTARTED == MPIX_REINIT_REPLACEMENT);
  int result = 0;
  const int code = enter("OMPI_Reinit", mpi::constant::comm_world, [&] {
    result = mpi::run_restart_point(argc, argv, reinterpret_cast<mpi::RestartPoint*>(point));
  });
  return code != MPI_SUCCESS ? code : result;
}

}  // namespace ductile::abi
