#pragma once

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

using ReinitFunction = void(void* data);

void reinit(ReinitFunction* resilient_fn, void* data);
/// What ductile::resilient is made of: the rollback calls `thrower`, and goes on when the function has
/// returned.
void reinit_throwing(ReinitFunction* resilient_fn, void* data, void (*thrower)());
void test_failure();
void reinit_state(int& state, int& epoch);
void reinit_fault();
void reinit_add_callbacks(ReinitFunction* before_cleanup, ReinitFunction* after_cleanup, void* data);

/// Reinit++ numbers its states as MPIX_Reinit_state does.
using RestartPoint = int(int argc, char** argv, int state);
int run_restart_point(int argc, char** argv, RestartPoint* point);
void restart_point_state(int& state);

/// It refuses Reinit's handlers while the process is connected to others than its world, since a replacement
/// could not take its place there.
void comm_set_errhandler(Comm& comm, Errhandler& errhandler);

}  // namespace ductile::mpi
