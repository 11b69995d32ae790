#include "mpi/datatype/recipe.hpp"

#include "datatype/release.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

using datatype::LayoutRef;

/// For a struct and the indexed types. `old` is the layout of the first part.
LayoutRef layout_of_blocks(const TypeRecipe& recipe, const datatype::Layout& old,
                           FunctionRef<LayoutRef(const RecipePart&)> layout_of) {
  const int combiner = recipe.combiner;
  const bool has_one_length =
      combiner == constant::combiner_indexed_block || combiner == constant::combiner_hindexed_block;
  const Count count = recipe.argument(0);
  datatype::StructBuilder blocks;
  for (Count block = 0; block < count; ++block) {
    const Count length = recipe.argument(has_one_length ? 1 : 1 + block);
    const Count place = recipe.argument(1 + (has_one_length ? 1 : count) + block);
    if (combiner == constant::combiner_indexed || combiner == constant::combiner_indexed_block) {
      blocks.add_indexed(length, place, old);
    } else {
      blocks.add(length, place,
                 combiner == constant::combiner_struct ? *layout_of(recipe.parts[block]) : old);
    }
  }
  return std::move(blocks).finish();
}

}  // namespace

RecipePart RecipePart::of(const Datatype& type) {
  return type.is_permanent() ? RecipePart{{type.handle()}, Ref(&type.layout())}
                             : RecipePart{{}, Ref(&type.layout()), type.recipe()};
}

HandleOf<Datatype> RecipePart::publish() const {
  if (!permanent.is_null()) {
    return permanent;
  }
  const auto type = make_ref<Datatype>(layout, inner);
  // The standard leaves this open, and other libraries return the original, which may have been committed.
  type->commit();
  return mpi::publish(type);
}

TypeRecipe::~TypeRecipe() {
  datatype::release_without_recursion(parts);
}

Count TypeRecipe::argument(std::size_t index) const {
  if (index < integers.size()) {
    return integers[index];
  }
  // No call has both addresses and large counts.
  return (addresses.empty() ? large_counts : addresses)[index - integers.size()];
}

LayoutRef TypeRecipe::layout(FunctionRef<LayoutRef(const RecipePart&)> layout_of) const {
  if (parts.empty()) {
    return make_ref<const datatype::Layout>();
  }
  LayoutRef old = layout_of(parts.front());
  switch (combiner) {
    case constant::combiner_dup:
      return old;
    case constant::combiner_contiguous:
      return datatype::contiguous(argument(0), *old);
    case constant::combiner_vector:
      return datatype::vector(argument(0), argument(1), argument(2), *old);
    case constant::combiner_hvector:
      return datatype::hvector(argument(0), argument(1), argument(2), *old);
    case constant::combiner_resized:
      return datatype::resized(*old, argument(0), argument(1));
    case constant::combiner_subarray:
    case constant::combiner_darray:
      return datatype::array_part(selections, order, *old);
    default:
      return layout_of_blocks(*this, *old, layout_of);
  }
}

}  // namespace ductile::mpi
