#pragma once

#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

void type_create_f90_integer(int range, HandleOf<Datatype>& created);
void type_create_f90_real(int precision, int range, HandleOf<Datatype>& created);
void type_create_f90_complex(int precision, int range, HandleOf<Datatype>& created);

}  // namespace ductile::mpi
