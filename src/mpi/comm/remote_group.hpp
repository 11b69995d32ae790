#pragma once

// How the local group of a new intercommunicator learns of the remote group.

#include <vector>

#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

struct RemoteGroup {
  ContextId context{};
  std::vector<Address> addresses;
};

/// Collective over `side`. The leader calls `meet`, and the side gets what that returns, or fails with it.
std::pair<ContextId, Members> learn_remote_group(const collective::Blocking& side,
                                                 const messaging::Roster& local, Rank rank, Rank leader,
                                                 FunctionRef<RemoteGroup()> meet);

/// Prepares this process to share a communicator with these members, whichever world or job they are of.
void prepare_to_reach(const messaging::Roster& others);

/// Whether the process has ever shared a communicator with one outside its world.
bool has_had_peers_outside_world();

}  // namespace ductile::mpi
