#pragma once

#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "datatype/constructors.hpp"
#include "mpi/binding/arrays.hpp"
#include "mpi/binding/form.hpp"
#include "mpi/datatype/datatype.hpp"

namespace ductile::mpi {

/// A datatype that another was made from. Of a derived one it keeps only what a new equivalent needs, so the
/// program may free or rename the original.
struct RecipePart {
  static RecipePart of(const Datatype& type);
  /// A handle to the predefined datatype, or to a new equivalent of the derived one.
  HandleOf<Datatype> publish() const;

  /// Null for a derived datatype.
  HandleOf<Datatype> permanent;
  Ref<const datatype::Layout> layout;
  std::shared_ptr<TypeRecipe> inner;
};

/// The call that made a datatype, as MPI_Type_get_contents returns it. Immutable once the datatype has it.
struct TypeRecipe : Pinned {
  explicit TypeRecipe(int made_by) : combiner(made_by) {}
  ~TypeRecipe();

  /// Counts through the three lists of numbers. Both forms of every constructor take all their counts before
  /// any address.
  Count argument(std::size_t index) const;
  /// What the call makes if its parts have these layouts.
  datatype::LayoutRef layout(FunctionRef<datatype::LayoutRef(const RecipePart&)> layout_of) const;

  int combiner;
  std::vector<int> integers;
  std::vector<Count> addresses;
  std::vector<Count> large_counts;
  std::vector<RecipePart> parts;
  /// What the arguments of a subarray or darray come to.
  std::vector<datatype::AxisSelection> selections;
  datatype::ArrayOrder order{};
};

/// Takes a constructor's checked arguments in the order of its parameters.
class RecipeWriter {
 public:
  explicit RecipeWriter(int combiner, Width width = Width::small)
      : recipe_(std::make_shared<TypeRecipe>(combiner)), width_(width) {}

  /// An `int` in both forms of the call.
  RecipeWriter& integer(int value) {
    recipe_->integers.push_back(value);
    return *this;
  }

  /// An `int`, or a large count.
  RecipeWriter& number(Count value) {
    if (width_ == Width::small) {
      return integer(static_cast<int>(value));
    }
    recipe_->large_counts.push_back(value);
    return *this;
  }

  RecipeWriter& numbers(Integers values, Count length) {
    for (Count index = 0; index < length; ++index) {
      number(values[index]);
    }
    return *this;
  }

  /// An `MPI_Aint`, or a large count.
  RecipeWriter& address(Displacement value) {
    (width_ == Width::small ? recipe_->addresses : recipe_->large_counts).push_back(value);
    return *this;
  }

  RecipeWriter& addresses(Integers values, Count length) {
    for (Count index = 0; index < length; ++index) {
      address(values[index]);
    }
    return *this;
  }

  RecipeWriter& part(const Datatype& type) {
    recipe_->parts.push_back(RecipePart::of(type));
    return *this;
  }

  RecipeWriter& selections(std::span<const datatype::AxisSelection> chosen, datatype::ArrayOrder order) {
    recipe_->selections.assign(chosen.begin(), chosen.end());
    recipe_->order = order;
    return *this;
  }

  /// The new datatype. Without a `layout` it has the one that the arguments describe.
  Ref<Datatype> make(const datatype::LayoutRef& layout = nullptr) const {
    const auto in_memory = [](const RecipePart& part) { return part.layout; };
    return make_ref<Datatype>(layout ? layout : recipe_->layout(in_memory), recipe_);
  }

 private:
  std::shared_ptr<TypeRecipe> recipe_;
  Width width_;
};

}  // namespace ductile::mpi
