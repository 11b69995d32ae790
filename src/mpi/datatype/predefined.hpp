#pragma once

#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

void type_match_size(int type_class, int size, HandleOf<Datatype>& type);
void type_get_value_index(const Datatype& value, const Datatype& index, HandleOf<Datatype>& pair);

void type_create_f90_integer(int range, HandleOf<Datatype>& created);
void type_create_f90_real(int precision, int range, HandleOf<Datatype>& created);
void type_create_f90_complex(int precision, int range, HandleOf<Datatype>& created);

}  // namespace ductile::mpi
