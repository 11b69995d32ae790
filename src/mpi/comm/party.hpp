#pragma once

#include "control/protocol/questions.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// The processes of the local and the remote group. It fails if some are of another job, which the controller
/// knows nothing of.
ProcessSet processes_in_job(const Comm& comm);

/// Identifies the communicator's next collective request to the controller, such as a commit or an agreement.
/// Every member calls this once for each such request.
control::Party next_party(Comm& comm);

}  // namespace ductile::mpi
