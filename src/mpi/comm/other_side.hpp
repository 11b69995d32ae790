#pragma once

// How one side of a new intercommunicator learns of the other.

#include <vector>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

struct OtherSide {
  ContextId context{};
  std::vector<Address> addresses;
};

/// Collective over `side`. The leader calls `meet`, and the side gets what that returns, or fails with it.
std::pair<ContextId, Members> learn_other_side(const collective::Blocking& side,
                                               const messaging::Roster& local, Rank rank, Rank leader,
                                               FunctionRef<OtherSide()> meet);

/// Prepares this process to share a communicator with them, whichever world or job they are of.
void get_acquainted(const messaging::Roster& others);

/// Whether the process has ever shared a communicator with one outside its world.
bool has_had_peers_outside_world();

}  // namespace ductile::mpi
