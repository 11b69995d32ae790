#pragma once

#include <memory>
#include <vector>

#include "datatype/constructors.hpp"
#include "mpi/binding/arrays.hpp"
#include "mpi/binding/form.hpp"

namespace ductile::mpi {

struct TypeRecipe;

/// A datatype that another was made from. Of a derived one it keeps only what a new equivalent needs, so the
/// program may free or rename the original.
struct RecipePart {
  /// Null for a derived datatype.
  HandleOf<Datatype> permanent;
  Ref<const datatype::Layout> layout;
  std::shared_ptr<TypeRecipe> inner;
};

/// The call that made a datatype, as MPI_Type_get_contents returns it. Immutable once the datatype has it.
struct TypeRecipe : Pinned {
  explicit TypeRecipe(int made_by) : combiner(made_by) {}
  ~TypeRecipe();

  int combiner;
  std::vector<int> integers;
  std::vector<Count> addresses;
  std::vector<Count> large_counts;
  std::vector<RecipePart> parts;
  /// What the arguments of a subarray or darray come to.
  std::vector<datatype::AxisSelection> selections;
  datatype::ArrayOrder order{};
};

/// Takes a constructor's arguments in the order of its parameters.
class RecipeWriter {
 public:
  explicit RecipeWriter(int combiner, Width width = Width::small)
      : recipe_(std::make_shared<TypeRecipe>(combiner)), width_(width) {}

  /// An `int` in both forms of the call.
  RecipeWriter& integer(int value);
  /// An `int`, or a large count.
  RecipeWriter& number(Count value);
  RecipeWriter& numbers(Integers values, Count length);
  /// An `MPI_Aint`, or a large count.
  RecipeWriter& address(Displacement value);
  RecipeWriter& addresses(Integers values, Count length);
  RecipeWriter& part(const Datatype& type);
  RecipeWriter& selections(std::span<const datatype::AxisSelection> chosen, datatype::ArrayOrder order);

  /// The new datatype.
  Ref<Datatype> make(Ref<const datatype::Layout> layout) const;

 private:
  std::shared_ptr<TypeRecipe> recipe_;
  Width width_;
};

}  // namespace ductile::mpi
