#include "datatype/type_map_model.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

namespace ductile::datatype::model {
namespace {

constexpr std::size_t most_entries_to_nest = 150;

}  // namespace

Displacement Entry::size() const {
  return kind == Kind::data ? static_cast<Displacement>(format_of(type).size()) : 0;
}

void NaiveMap::append(const NaiveMap& other, Displacement displacement) {
  for (Entry entry : other.entries) {
    entry.displacement += displacement;
    entries.push_back(entry);
  }
}

void NaiveMap::append_block(Count length, const NaiveMap& element, Displacement displacement) {
  const Displacement pitch = element.extent();
  for (Count index = 0; index < length; ++index) {
    append(element, displacement + index * pitch);
  }
}

NaiveMap NaiveMap::data() const {
  NaiveMap map = *this;
  std::erase_if(map.entries, [](const Entry& entry) { return entry.kind != Entry::Kind::data; });
  return map;
}

NaiveMap NaiveMap::resized(Displacement lower_bound, Displacement extent) const {
  NaiveMap map = data();
  map.entries.push_back({Entry::Kind::lower_marker, lower_bound});
  map.entries.push_back({Entry::Kind::upper_marker, lower_bound + extent});
  return map;
}

Displacement NaiveMap::lower_bound() const {
  std::optional<Displacement> lowest;
  std::optional<Displacement> marked;
  for (const Entry& entry : entries) {
    lowest = std::min(entry.displacement, lowest.value_or(entry.displacement));
    if (entry.kind == Entry::Kind::lower_marker) {
      marked = std::min(entry.displacement, marked.value_or(entry.displacement));
    }
  }
  return marked.value_or(lowest.value_or(0));
}

Displacement NaiveMap::upper_bound() const {
  std::optional<Displacement> highest;
  std::optional<Displacement> marked;
  Displacement alignment = 1;
  for (const Entry& entry : entries) {
    const Displacement end = entry.displacement + entry.size();
    highest = std::max(end, highest.value_or(end));
    if (entry.kind == Entry::Kind::upper_marker) {
      marked = std::max(end, marked.value_or(end));
    } else if (entry.kind == Entry::Kind::data) {
      alignment = std::max(alignment, static_cast<Displacement>(format_of(entry.type).alignment()));
    }
  }
  Displacement padded = highest.value_or(0);
  for (const Displacement lower = lower_bound(); (padded - lower) % alignment != 0;) {
    ++padded;
  }
  return marked.value_or(padded);
}

Span NaiveMap::true_bounds() const {
  const std::vector<Displacement> bytes = byte_displacements();
  if (bytes.empty()) {
    return {};
  }
  const auto [lowest, highest] = std::minmax_element(bytes.begin(), bytes.end());
  return {*lowest, *highest + 1};
}

std::vector<Displacement> NaiveMap::byte_displacements() const {
  std::vector<Displacement> bytes;
  for (const Entry& entry : entries) {
    for (Displacement byte = 0, size = entry.size(); byte < size; ++byte) {
      bytes.push_back(entry.displacement + byte);
    }
  }
  return bytes;
}

Sample Generator::type(int depth) {
  if (depth == 0) {
    return basic();
  }
  const Count choice = between(0, 7);
  if (choice < 2) {
    return structure(depth);
  }
  Sample element = type(depth - 1);
  if (element.map.entries.size() > most_entries_to_nest) {
    return element;
  }
  switch (choice) {
    case 2:
      return with_new_bounds(element);
    case 3:
      return part_of_array(element);
    case 4:
    case 5:
      return indexed(element);
    default:
      return strided(element);
  }
}

Count Generator::small_count() {
  return between(0, 15) == 0 ? 0 : between(1, 4);
}

Sample Generator::basic() {
  constexpr std::array types{ElementType::int8,    ElementType::int16,           ElementType::int32,
                             ElementType::float64, ElementType::complex_float32, ElementType::c_long,
                             ElementType::int128,  ElementType::complex_float128};
  const ElementType chosen = types.at(static_cast<std::size_t>(between(0, types.size() - 1)));
  return {predefined(chosen), {{{Entry::Kind::data, 0, chosen}}}, fmt::format("type{}", number(chosen))};
}

Sample Generator::marker() {
  if (between(0, 1) == 0) {
    return {lower_bound_marker(), {{{Entry::Kind::lower_marker, 0}}}, "lb"};
  }
  return {upper_bound_marker(), {{{Entry::Kind::upper_marker, 0}}}, "ub"};
}

Sample Generator::strided(const Sample& element) {
  const Count count = small_count();
  const Count length = small_count();
  Displacement stride = element.map.extent() * length;
  LayoutRef layout = contiguous(count * length, *element.layout);
  if (const Count form = between(0, 2); form == 1) {
    const Count elements = between(-5, 6);
    stride = elements * element.map.extent();
    layout = vector(count, length, elements, *element.layout);
  } else if (form == 2) {
    stride = between(-70, 70);
    layout = hvector(count, length, stride, *element.layout);
  }
  NaiveMap map;
  for (Count index = 0; index < count; ++index) {
    map.append_block(length, element.map, index * stride);
  }
  return {layout, map, fmt::format("hvector({}, {}, {}, {})", count, length, stride, element.recipe)};
}

Sample Generator::indexed(const Sample& element) {
  StructBuilder builder;
  NaiveMap map;
  std::string blocks;
  Count index = between(-4, 4);
  // Few distinct lengths and steps, so that blocks often touch or continue a stride.
  for (Count left = between(0, 12); left > 0; --left) {
    const Count length = between(0, 7) == 0 ? small_count() : 1;
    builder.add_indexed(length, index, *element.layout);
    map.append_block(length, element.map, index * element.map.extent());
    blocks += fmt::format("{} at {}, ", length, index);
    index += between(0, 7) == 0 ? between(-9, 9) : between(1, 3);
  }
  return {std::move(builder).finish(), map, fmt::format("indexed({}{})", blocks, element.recipe)};
}

Sample Generator::structure(int depth) {
  StructBuilder builder;
  NaiveMap map;
  std::string members;
  Displacement end = 0;
  for (Count left = small_count(); left > 0; --left) {
    const Sample member = between(0, 11) == 0 ? marker() : type(static_cast<int>(between(0, depth - 1)));
    const Count length = member.map.entries.size() > most_entries_to_nest ? 1 : small_count();
    const Displacement displacement = between(0, 1) == 0 ? end : between(-60, 100);
    builder.add(length, displacement, *member.layout);
    map.append_block(length, member.map, displacement);
    members += fmt::format("{} at {} of {}; ", length, displacement, member.recipe);
    end = displacement + length * member.map.extent();
  }
  return {std::move(builder).finish(), map, fmt::format("struct({})", members)};
}

Sample Generator::with_new_bounds(const Sample& element) {
  const Displacement lower_bound = between(-20, 20);
  const Displacement extent = between(-24, 64);
  return {resized(*element.layout, lower_bound, extent), element.map.resized(lower_bound, extent),
          fmt::format("resized({}, {}, {})", element.recipe, lower_bound, extent)};
}

Sample Generator::part_of_array(const Sample& element) {
  std::vector<AxisSelection> fastest_first;
  NaiveMap map = element.map;
  std::string dimensions;
  for (Count left = between(1, 3); left > 0 && map.entries.size() <= most_entries_to_nest; --left) {
    const Count size = between(1, 8);
    const bool is_dealt = between(0, 1) == 0;
    const Count processes = between(1, 3);
    const Count first = between(0, is_dealt ? processes - 1 : size - 1);
    const Count length = is_dealt ? between(1, 4) : between(0, size - first);
    fastest_first.push_back(is_dealt ? AxisSelection::dealt(size, length, first, processes)
                                     : AxisSelection::range(size, first, length));
    NaiveMap chosen;
    for (Count index = 0; index < size; ++index) {
      if (is_dealt ? index / length % processes == first : index >= first && index < first + length) {
        chosen.append(map, index * map.extent());
      }
    }
    map = chosen.resized(0, size * map.extent());
    dimensions += fmt::format("[{} {} {} {} {}] ", size, is_dealt, processes, first, length);
  }
  const std::vector fastest_last(fastest_first.rbegin(), fastest_first.rend());
  return {between(0, 1) == 0 ? array_part(fastest_first, ArrayOrder::first_index_fastest, *element.layout)
                             : array_part(fastest_last, ArrayOrder::last_index_fastest, *element.layout),
          map, fmt::format("array({}of {})", dimensions, element.recipe)};
}

}  // namespace ductile::datatype::model
