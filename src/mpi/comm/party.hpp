#pragma once

#include "control/protocol/questions.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// The processes of both sides. It fails if some are of another job, which the controller knows nothing of.
ProcessSet processes_in_job(const Comm& comm);

/// Who asks the communicator's next collective question. Every member calls it once for each.
control::Party next_party(Comm& comm);

}  // namespace ductile::mpi
