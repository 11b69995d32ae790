#pragma once

// C callbacks that call the program's subroutines, and the extra states in which they find them.

#include <bit>

#include "abi/fortran/c_interface.hpp"
#include "abi/fortran/procedure.hpp"

namespace ductile::fortran {

// A pointer to a handle's bits must also be one to its integer.
static_assert(std::endian::native == std::endian::little);

/// For reductions and error handlers, which C calls with the addresses of their arguments, as Fortran does.
template <class Callback>
Callback announced(Procedure procedure) {
  ductile_fortran_announce_callback(procedure);
  return reinterpret_cast<Callback>(procedure);
}

/// The callbacks get the program's own variable as their extra state, since programs expect to see it change.
void* request_state(Procedure query, Procedure free, Procedure cancel, MPI_Aint* extra_state);
int query_request(void* state, MPI_Status* status);
int free_request(void* state);
int cancel_request(void* state, int is_complete);

void* representation_state(Procedure read, Procedure write, Procedure extent, MPI_Aint extra_state);
int extent_in_file(MPI_Datatype datatype, MPI_Aint* extent, void* state);

// `Count` is int or MPI_Count.
template <class Count>
int convert_for_reading(void* userbuf, MPI_Datatype datatype, Count count, void* filebuf, MPI_Offset position,
                        void* state);
template <class Count>
int convert_for_writing(void* userbuf, MPI_Datatype datatype, Count count, void* filebuf, MPI_Offset position,
                        void* state);

bool is_null_conversion(Procedure procedure);

template <class Conversion>
Conversion unless_null(Procedure procedure, Conversion conversion) {
  return is_null_conversion(procedure) ? nullptr : conversion;
}

}  // namespace ductile::fortran
