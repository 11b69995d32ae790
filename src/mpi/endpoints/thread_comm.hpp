#pragma once

// MPICH's thread communicators: one handle for all of a process's endpoints, which means a different endpoint
// to each thread.

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

void threadcomm_init(Comm& comm, int num_threads, HandleOf<Comm>& newthreadcomm);
void threadcomm_start(HandleOf<Comm> threadcomm);
void threadcomm_finish(HandleOf<Comm> threadcomm);
void threadcomm_free(HandleOf<Comm>& threadcomm);
void comm_test_threadcomm(HandleOf<Comm> comm, bool& flag);

}  // namespace ductile::mpi
