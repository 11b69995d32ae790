#pragma once

#include "control/protocol/questions.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// The processes of the local and the remote group. It fails if some are of another job, which the controller
/// knows nothing of.
ProcessSet processes_in_job(const Comm& comm);

/// Identifies the communicator's next collective question to the controller. Every member calls it once for
/// each such question.
control::Party next_party(Comm& comm);

}  // namespace ductile::mpi
