#pragma once

#include <span>

#include "mpi/binding/arrays.hpp"
#include "mpi/binding/form.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

void type_contiguous(Count count, const Datatype& old, HandleOf<Datatype>& created, Width width);
void type_vector(Count count, Count length, Count stride, const Datatype& old, HandleOf<Datatype>& created,
                 Width width);
void type_create_hvector(Count count, Count length, Displacement stride, const Datatype& old,
                         HandleOf<Datatype>& created, Width width);
void type_indexed(Count count, Integers lengths, Integers indices, const Datatype& old,
                  HandleOf<Datatype>& created, Width width);
void type_create_hindexed(Count count, Integers lengths, Integers displacements, const Datatype& old,
                          HandleOf<Datatype>& created, Width width);
void type_create_indexed_block(Count count, Count length, Integers indices, const Datatype& old,
                               HandleOf<Datatype>& created, Width width);
void type_create_hindexed_block(Count count, Count length, Integers displacements, const Datatype& old,
                                HandleOf<Datatype>& created, Width width);
void type_create_struct(Count count, Integers lengths, Integers displacements, HandleArray<Datatype> types,
                        HandleOf<Datatype>& created, Width width);
void type_create_resized(const Datatype& old, Displacement lower_bound, Displacement extent,
                         HandleOf<Datatype>& created, Width width);

void type_create_subarray(int dimensions, Integers sizes, Integers subsizes, Integers starts, int order,
                          const Datatype& old, HandleOf<Datatype>& created, Width width);
void type_create_darray(int processes, int rank, int dimensions, Integers sizes,
                        std::span<const int> distributions, std::span<const int> block_lengths,
                        std::span<const int> grid, int order, const Datatype& old,
                        HandleOf<Datatype>& created, Width width);

void type_dup(Datatype& old, HandleOf<Datatype>& created);
void type_commit(const HandleOf<Datatype>& handle);
void type_free(HandleOf<Datatype>& handle);

}  // namespace ductile::mpi
