#include "mpi/datatype/constructors.hpp"

#include "base/error_of.hpp"
#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

Integers checked_lengths(Integers lengths, Count count) {
  for (Count block = 0; block < count; ++block) {
    if (lengths[block] < 0) {
      fail(ErrorClass::arg, "array_of_blocklengths[{}] is {}, and must not be negative", block,
           lengths[block]);
    }
  }
  return lengths;
}

}  // namespace

void type_contiguous(Count count, const Datatype& old, HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_contiguous, width);
  created = publish(recipe.number(count).part(old).make());
}

void type_vector(Count count, Count length, Count stride, const Datatype& old, HandleOf<Datatype>& created,
                 Width width) {
  RecipeWriter recipe(constant::combiner_vector, width);
  created = publish(recipe.number(count).number(length).number(stride).part(old).make());
}

void type_create_hvector(Count count, Count length, Displacement stride, const Datatype& old,
                         HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_hvector, width);
  created = publish(recipe.number(count).number(length).address(stride).part(old).make());
}

void type_indexed(Count count, Integers lengths, Integers indices, const Datatype& old,
                  HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_indexed, width);
  recipe.number(count).numbers(checked_lengths(lengths, count), count).numbers(indices, count).part(old);
  created = publish(recipe.make());
}

void type_create_hindexed(Count count, Integers lengths, Integers displacements, const Datatype& old,
                          HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_hindexed, width);
  recipe.number(count)
      .numbers(checked_lengths(lengths, count), count)
      .addresses(displacements, count)
      .part(old);
  created = publish(recipe.make());
}

void type_create_indexed_block(Count count, Count length, Integers indices, const Datatype& old,
                               HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_indexed_block, width);
  created = publish(recipe.number(count).number(length).numbers(indices, count).part(old).make());
}

void type_create_hindexed_block(Count count, Count length, Integers displacements, const Datatype& old,
                                HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_hindexed_block, width);
  created = publish(recipe.number(count).number(length).addresses(displacements, count).part(old).make());
}

void type_create_struct(Count count, Integers lengths, Integers displacements, HandleArray<Datatype> types,
                        HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_struct, width);
  recipe.number(count).numbers(checked_lengths(lengths, count), count).addresses(displacements, count);
  for (Count block = 0; block < count; ++block) {
    recipe.part(resolve(types[block], fmt::format("array_of_types[{}]", block).c_str()));
  }
  created = publish(recipe.make());
}

void type_create_resized(const Datatype& old, Displacement lower_bound, Displacement extent,
                         HandleOf<Datatype>& created, Width width) {
  RecipeWriter recipe(constant::combiner_resized, width);
  created = publish(recipe.address(lower_bound).address(extent).part(old).make());
}

void type_dup(Datatype& old, HandleOf<Datatype>& created) {
  const Ref<Datatype> duplicate = RecipeWriter(constant::combiner_dup).part(old).make();
  if (old.is_committed()) {
    duplicate->commit();
  }
  // The duplicate is published before its attributes are copied, because if one copy fails, the delete
  // callbacks of the others get its handle.
  const HandleOf<Datatype> handle = publish(duplicate);
  if (const auto failure = error_of([&] { old.attributes().copy_to(old, duplicate->attributes()); })) {
    duplicate->attributes().remove_all_regardless(*duplicate);
    ObjectTable::retire(*duplicate);
    throw Error(*failure);
  }
  created = handle;
}

void type_commit(const HandleOf<Datatype>& handle) {
  resolve(handle, "datatype").commit();
}

void type_free(HandleOf<Datatype>& handle) {
  const Ref<Datatype> type(&resolve(handle, "datatype"));
  require_not_predefined(*type, "datatype");
  if (type->is_permanent()) {
    fail(ErrorClass::type, "datatype is {:#x}, which stands for a Fortran kind and so is predefined",
         number(handle.value));
  }
  type->attributes().remove_all(*type);
  retire(handle, "datatype");
}

}  // namespace ductile::mpi
