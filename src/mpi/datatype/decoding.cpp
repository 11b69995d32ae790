#include "mpi/datatype/decoding.hpp"

#include <algorithm>

#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

void require_no_large_counts(const Datatype& type) {
  if (type.recipe() && !type.recipe()->large_counts.empty()) {
    fail(ErrorClass::type,
         "datatype is {:#x}, which was made with large counts; use the large-count form of this call",
         number(type.handle()));
  }
}

void require_room(const char* argument, Count room, std::size_t needed) {
  if (room < static_cast<Count>(needed)) {
    fail(ErrorClass::arg, "{} is {}, and must be at least {} for this datatype", argument, room, needed);
  }
}

}  // namespace

void type_get_envelope(const Datatype& type, Count& integers, Count& addresses, Count& datatypes,
                       int& combiner) {
  require_no_large_counts(type);
  Count large_counts = 0;
  type_get_envelope_c(type, integers, addresses, large_counts, datatypes, combiner);
}

void type_get_envelope_c(const Datatype& type, Count& integers, Count& addresses, Count& large_counts,
                         Count& datatypes, int& combiner) {
  const TypeRecipe named(constant::combiner_named);
  const TypeRecipe& recipe = type.recipe() ? *type.recipe() : named;
  integers = std::ssize(recipe.integers);
  addresses = std::ssize(recipe.addresses);
  large_counts = std::ssize(recipe.large_counts);
  datatypes = std::ssize(recipe.parts);
  combiner = recipe.combiner;
}

void type_get_contents(const Datatype& type, int max_integers, int max_addresses, int max_datatypes,
                       std::span<int> integers, std::span<Count> addresses, HandleArray<Datatype> datatypes) {
  require_no_large_counts(type);
  type_get_contents_c(type, max_integers, max_addresses, 0, max_datatypes, integers, addresses, {},
                      datatypes);
}

void type_get_contents_c(const Datatype& type, Count max_integers, Count max_addresses,
                         Count max_large_counts, Count max_datatypes, std::span<int> integers,
                         std::span<Count> addresses, std::span<Count> large_counts,
                         HandleArray<Datatype> datatypes) {
  require_not_predefined(type, "datatype");
  const TypeRecipe& recipe = *type.recipe();
  require_room("max_integers", max_integers, recipe.integers.size());
  require_room("max_addresses", max_addresses, recipe.addresses.size());
  require_room("max_large_counts", max_large_counts, recipe.large_counts.size());
  require_room("max_datatypes", max_datatypes, recipe.parts.size());
  std::copy(recipe.integers.begin(), recipe.integers.end(), integers.begin());
  std::copy(recipe.addresses.begin(), recipe.addresses.end(), addresses.begin());
  std::copy(recipe.large_counts.begin(), recipe.large_counts.end(), large_counts.begin());
  for (std::size_t index = 0; index < recipe.parts.size(); ++index) {
    datatypes.set(index, recipe.parts[index].publish());
  }
}

}  // namespace ductile::mpi
