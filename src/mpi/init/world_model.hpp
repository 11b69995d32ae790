#pragma once

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

void init(int* argc, char*** argv);
void init_thread(int* argc, char*** argv, int required, int& provided);
void finalize();
void initialized(bool& flag);
void finalized(bool& flag);
void query_thread(int& provided);
void is_thread_main(bool& flag);
[[noreturn]] void abort(HandleOf<Comm> comm, int errorcode);

}  // namespace ductile::mpi
