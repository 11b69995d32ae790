#include "mpi/datatype/recipe.hpp"

#include "datatype/release.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

TypeRecipe::~TypeRecipe() {
  datatype::release_without_recursion(parts);
}

RecipeWriter& RecipeWriter::integer(int value) {
  recipe_->integers.push_back(value);
  return *this;
}

RecipeWriter& RecipeWriter::number(Count value) {
  if (width_ == Width::small) {
    return integer(static_cast<int>(value));
  }
  recipe_->large_counts.push_back(value);
  return *this;
}

RecipeWriter& RecipeWriter::numbers(Integers values, Count length) {
  for (Count index = 0; index < length; ++index) {
    number(values[index]);
  }
  return *this;
}

RecipeWriter& RecipeWriter::address(Displacement value) {
  (width_ == Width::small ? recipe_->addresses : recipe_->large_counts).push_back(value);
  return *this;
}

RecipeWriter& RecipeWriter::addresses(Integers values, Count length) {
  for (Count index = 0; index < length; ++index) {
    address(values[index]);
  }
  return *this;
}

RecipeWriter& RecipeWriter::part(const Datatype& type) {
  if (type.is_permanent()) {
    recipe_->parts.push_back({.permanent = {type.handle()}});
  } else {
    recipe_->parts.push_back({.layout = Ref(&type.layout()), .inner = type.recipe()});
  }
  return *this;
}

RecipeWriter& RecipeWriter::selections(std::span<const datatype::AxisSelection> chosen,
                                       datatype::ArrayOrder order) {
  recipe_->selections.assign(chosen.begin(), chosen.end());
  recipe_->order = order;
  return *this;
}

Ref<Datatype> RecipeWriter::make(Ref<const datatype::Layout> layout) const {
  return make_ref<Datatype>(std::move(layout), recipe_);
}

}  // namespace ductile::mpi
