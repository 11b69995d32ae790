#include "mpi/file/stored_types.hpp"

#include <unordered_map>
#include <unordered_set>

#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi::io {
namespace {

using datatype::ElementType;
using datatype::LayoutRef;

/// Each recipe that a derived datatype rests on, once, and after those that it uses. Types nest to any depth,
/// so this does not recurse.
std::vector<const TypeRecipe*> recipes_in_order(const TypeRecipe& last) {
  std::vector<const TypeRecipe*> ordered;
  std::unordered_set<const TypeRecipe*> seen;
  std::vector<std::pair<const TypeRecipe*, std::size_t>> path{{&last, 0}};
  while (!path.empty()) {
    const TypeRecipe* recipe = path.back().first;
    const std::size_t part = path.back().second++;
    if (part == recipe->parts.size()) {
      ordered.push_back(recipe);
      path.pop_back();
    } else if (const TypeRecipe* inner = recipe->parts[part].inner.get();
               inner && seen.insert(inner).second) {
      path.emplace_back(inner, 0);
    }
  }
  return ordered;
}

Handle datatype_of_pair_member(ElementType member) {
  switch (member) {
    case ElementType::int16:
      return constant::short_;
    case ElementType::int32:
      return constant::int_;
    case ElementType::c_long:
      return constant::long_;
    case ElementType::float32:
      return constant::float_;
    case ElementType::float64:
      return constant::double_;
    default:
      return constant::long_double;
  }
}

void note_size(const Representation& representation, ElementType element, Handle type, ElementSizes& sizes) {
  auto size = static_cast<Count>(datatype::format_of(element).external_size());
  if (representation.kind == Representation::Kind::registered &&
      representation.extent({type}, size, representation.extra_state) != ErrorClass::success) {
    fail(ErrorClass::conversion, "the extent function of \"{}\" returned an error", representation.name);
  }
  if (size == constant::undefined) {
    fail(ErrorClass::value_too_large, "the extent function of \"{}\" gave MPI_UNDEFINED",
         representation.name);
  }
  if (size < 1 || size > static_cast<Count>(mebibyte)) {
    fail(ErrorClass::conversion, "the extent function of \"{}\" gave {}, and must give 1 to {}",
         representation.name, size, mebibyte);
  }
  Bytes& noted = sizes[number(element)];
  if (noted != 0 && noted != static_cast<Bytes>(size)) {
    fail(
        ErrorClass::conversion,
        "the extent function of \"{}\" gave {} and {} for two types in one datatype that are alike in memory",
        representation.name, noted, size);
  }
  noted = static_cast<Bytes>(size);
}

void note_sizes(const Representation& representation, const Datatype& predefined, ElementSizes& sizes) {
  const std::optional<ElementType> element = predefined.layout().element_type();
  if (const auto pair = element ? datatype::pair_members(*element) : std::nullopt) {
    for (const ElementType member : {pair->value, pair->index}) {
      note_size(representation, member, datatype_of_pair_member(member), sizes);
    }
  } else if (element) {
    note_size(representation, *element, predefined.handle(), sizes);
  }
}

LayoutRef stored_predefined(const ElementSizes& sizes, const datatype::Layout& layout) {
  const std::optional<ElementType> element = layout.element_type();
  if (!element) {
    return LayoutRef(&layout);
  }
  const auto pair = datatype::pair_members(*element);
  const Bytes size = pair ? sizes[number(pair->value)] + sizes[number(pair->index)] : sizes[number(*element)];
  // MPI_2COMPLEX and its like are two elements.
  const Count count = layout.size() / datatype::predefined(*element)->size();
  return datatype::contiguous(count * static_cast<Count>(size), *datatype::predefined(ElementType::byte));
}

/// Makes a datatype's layout again from its recipes, with plain bytes for its basic elements.
LayoutRef rebuild_layout(const ElementSizes& sizes, const Datatype& type) {
  if (type.is_permanent()) {
    return stored_predefined(sizes, type.layout());
  }
  std::unordered_map<const TypeRecipe*, LayoutRef> made;
  for (const TypeRecipe* recipe : recipes_in_order(*type.recipe())) {
    made[recipe] = recipe->layout([&](const RecipePart& part) {
      return part.inner ? made[part.inner.get()] : stored_predefined(sizes, *part.layout);
    });
  }
  return made[type.recipe().get()];
}

}  // namespace

ElementSizes stored_sizes(const Representation& representation, const Datatype& type) {
  ElementSizes sizes{};
  if (type.is_permanent()) {
    note_sizes(representation, type, sizes);
    return sizes;
  }
  std::unordered_set<Handle> asked;
  for (const TypeRecipe* recipe : recipes_in_order(*type.recipe())) {
    for (const RecipePart& part : recipe->parts) {
      if (!part.inner && asked.insert(part.permanent.value).second) {
        note_sizes(representation, resolve(part.permanent, "datatype"), sizes);
      }
    }
  }
  return sizes;
}

Bytes stored_size(const ElementSizes& sizes, const Datatype& type) {
  return rebuild_layout(sizes, type)->size();
}

LayoutRef stored_layout(const Representation& representation, const Datatype& type) {
  if (representation.kind == Representation::Kind::native) {
    return LayoutRef(&type.layout());
  }
  return rebuild_layout(stored_sizes(representation, type), type);
}

}  // namespace ductile::mpi::io
