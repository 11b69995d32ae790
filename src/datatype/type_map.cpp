#include "datatype/type_map.hpp"

#include <utility>

#include "base/checked.hpp"

namespace ductile::datatype {
namespace {

TypeMap basic_type_map(ElementType type) {
  const ElementFormat storage = format_of(type);
  const Span data{0, static_cast<Displacement>(storage.size())};
  return {.bounds = {.data = data, .alignment = storage.alignment()},
          .signature = {.count = 1, .type = type},
          .pattern = run_of(storage.size()),
          .element_type = type};
}

}  // namespace

// The bounds and the signature check for overflow, so they are always worked out before the pattern.

TypeMap TypeMap::shifted(Displacement distance) const {
  TypeMap moved{bounds.shifted(distance), signature, pattern, element_type};
  if (bounds.data) {
    moved.pattern.offset += distance;
  }
  return moved;
}

TypeMap TypeMap::repeated(Count count, Displacement stride) const {
  if (count == 0) {
    return {};
  }
  return {bounds.repeated(count, stride), datatype::repeated(signature, count),
          datatype::repeated(pattern, count, stride), element_type};
}

TypeMap TypeMap::resized(Displacement lower_bound, Displacement extent) const {
  const Displacement upper_bound = checked_add(lower_bound, extent);
  TypeMap marked = *this;
  marked.bounds.lower_markers = Span{lower_bound, lower_bound};
  marked.bounds.upper_markers = Span{upper_bound, upper_bound};
  return marked;
}

TypeMap type_map_of(ElementType type) {
  const std::optional<PairMembers> members = pair_members(type);
  if (!members) {
    return basic_type_map(type);
  }
  const Bytes index_offset =
      round_up(format_of(members->value).size(), format_of(members->index).alignment());
  TypeMapJoiner joiner;
  joiner.append(basic_type_map(members->value));
  joiner.append(basic_type_map(members->index).shifted(static_cast<Displacement>(index_offset)));
  TypeMap pair = std::move(joiner).finish();
  pair.element_type = type;
  return pair;
}

void TypeMapJoiner::append(TypeMap map) {
  if (!bounds_.data) {
    element_type_ = map.element_type;
  } else if (map.bounds.data && map.element_type != element_type_) {
    element_type_.reset();
  }
  bounds_.include(map.bounds);
  signature_.append(std::move(map.signature));
  pattern_.append(std::move(map.pattern));
}

TypeMap TypeMapJoiner::finish() && {
  return {bounds_, std::move(signature_).finish(), std::move(pattern_).finish(), element_type_};
}

}  // namespace ductile::datatype
