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

/// Makes a datatype's layout again from its recipes, with plain bytes for its basic elements.
class StoredLayoutBuilder {
 public:
  explicit StoredLayoutBuilder(const ElementSizes& sizes) : sizes_(sizes) {}

  LayoutRef of(const Datatype& type) {
    if (type.is_permanent()) {
      return of_predefined(type.layout());
    }
    for (const TypeRecipe* recipe : recipes_in_order(*type.recipe())) {
      made_[recipe] = of_recipe(*recipe);
    }
    return made_[type.recipe().get()];
  }

 private:
  LayoutRef of_predefined(const datatype::Layout& layout) const {
    const std::optional<ElementType> element = layout.element_type();
    if (!element) {
      return LayoutRef(&layout);
    }
    const auto pair = datatype::pair_members(*element);
    const Bytes size =
        pair ? sizes_[number(pair->value)] + sizes_[number(pair->index)] : sizes_[number(*element)];
    return datatype::contiguous(static_cast<Count>(size), *datatype::predefined(ElementType::byte));
  }

  LayoutRef of_part(const RecipePart& part) {
    return part.inner ? made_[part.inner.get()] : of_predefined(resolve(part.permanent, "datatype").layout());
  }

  /// Both forms of every constructor take all their counts before any address.
  static std::vector<Count> arguments_of(const TypeRecipe& recipe) {
    std::vector<Count> arguments(recipe.integers.begin(), recipe.integers.end());
    arguments.insert(arguments.end(), recipe.addresses.begin(), recipe.addresses.end());
    arguments.insert(arguments.end(), recipe.large_counts.begin(), recipe.large_counts.end());
    return arguments;
  }

  LayoutRef of_recipe(const TypeRecipe& recipe) {
    const std::vector<Count> arguments = arguments_of(recipe);
    if (recipe.parts.empty()) {
      return make_ref<const datatype::Layout>();
    }
    LayoutRef old = of_part(recipe.parts.front());
    switch (recipe.combiner) {
      case constant::combiner_dup:
        return old;
      case constant::combiner_contiguous:
        return datatype::contiguous(arguments[0], *old);
      case constant::combiner_vector:
        return datatype::vector(arguments[0], arguments[1], arguments[2], *old);
      case constant::combiner_hvector:
        return datatype::hvector(arguments[0], arguments[1], arguments[2], *old);
      case constant::combiner_resized:
        return datatype::resized(*old, arguments[0], arguments[1]);
      case constant::combiner_subarray:
      case constant::combiner_darray:
        return datatype::array_part(recipe.selections, recipe.order, *old);
      default:
        return of_blocks(recipe, arguments, old);
    }
  }

  LayoutRef of_blocks(const TypeRecipe& recipe, std::span<const Count> arguments, const LayoutRef& old) {
    const int combiner = recipe.combiner;
    const bool has_one_length =
        combiner == constant::combiner_indexed_block || combiner == constant::combiner_hindexed_block;
    const bool has_indices =
        combiner == constant::combiner_indexed || combiner == constant::combiner_indexed_block;
    const auto places = arguments.last(static_cast<std::size_t>(arguments[0]));
    datatype::StructBuilder blocks;
    for (std::size_t block = 0; block < places.size(); ++block) {
      const Count length = arguments[has_one_length ? 1 : 1 + block];
      const LayoutRef member = combiner == constant::combiner_struct ? of_part(recipe.parts[block]) : old;
      has_indices ? blocks.add_indexed(length, places[block], *member)
                  : blocks.add(length, places[block], *member);
    }
    return std::move(blocks).finish();
  }

  ElementSizes sizes_;
  std::unordered_map<const TypeRecipe*, LayoutRef> made_;
};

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
  return StoredLayoutBuilder(sizes).of(type)->size();
}

LayoutRef stored_layout(const Representation& representation, const Datatype& type) {
  if (representation.kind == Representation::Kind::native) {
    return LayoutRef(&type.layout());
  }
  return StoredLayoutBuilder(stored_sizes(representation, type)).of(type);
}

}  // namespace ductile::mpi::io
