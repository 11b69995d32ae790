#pragma once

#include "control/protocol/questions.hpp"
#include "mpi/comm/comm.hpp"

namespace ductile::mpi {

/// Collective. Makes the intercommunicator to a group that the root meets through the controller: it hands
/// over its side's greeting, and gets the other's.
Ref<Comm> connect_through_controller(Comm& comm, Rank root,
                                     FunctionRef<control::Reply(control::Greeting)> meet);

/// The checks that spawning, accepting and connecting make at every rank before anything else.
void require_connectable(const Comm& comm, Rank root);

/// Fails in a program that uses Reinit, since a replacement could not take the place of a process that
/// another group is connected to.
void require_no_reinit();

}  // namespace ductile::mpi
