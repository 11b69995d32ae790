#pragma once

#include "mpi/object/kind.hpp"

namespace ductile::mpi {

/// The alignment for memory that the library allocates with these hints.
Bytes alignment_in(const Info* info);

void alloc_mem(Count size, const Info* info, void*& base);
void free_mem(void* base);

}  // namespace ductile::mpi
