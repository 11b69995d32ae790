#include "datatype/element_type.hpp"

#include <array>

namespace ductile::datatype {
namespace {

static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16);

constexpr ElementType first_pair = ElementType::short_int;

// Both tables follow the order of ElementType.
constexpr std::array<ElementFormat, number(first_pair)> formats{{
    {Encoding::unsigned_integer, 1, 1},  // byte
    {Encoding::unsigned_integer, 1, 1},  // packed
    {Encoding::unsigned_integer, 4, 2},  // wide_character
    {Encoding::signed_integer, 1, 1},
    {Encoding::signed_integer, 2, 2},
    {Encoding::signed_integer, 4, 4},
    {Encoding::signed_integer, 8, 8},
    {Encoding::signed_integer, 16, 16},
    {Encoding::unsigned_integer, 1, 1},
    {Encoding::unsigned_integer, 2, 2},
    {Encoding::unsigned_integer, 4, 4},
    {Encoding::unsigned_integer, 8, 8},
    {Encoding::signed_integer, 8, 4},    // c_long
    {Encoding::unsigned_integer, 8, 4},  // c_unsigned_long
    {Encoding::logical, 1, 1},
    {Encoding::logical, 2, 2},
    {Encoding::logical, 4, 4},
    {Encoding::logical, 8, 8},
    {Encoding::logical, 16, 16},
    {Encoding::ieee, 2, 2},  // bfloat16
    {Encoding::ieee, 2, 2},
    {Encoding::ieee, 4, 4},
    {Encoding::ieee, 8, 8},
    {Encoding::ieee, 16, 16},
    {Encoding::long_double, 16, 16},
    {Encoding::ieee, 2, 2, 2},
    {Encoding::ieee, 4, 4, 2},
    {Encoding::ieee, 8, 8, 2},
    {Encoding::ieee, 16, 16, 2},
    {Encoding::long_double, 16, 16, 2},
}};

constexpr std::array<PairMembers, element_type_count - number(first_pair)> pairs{{
    {ElementType::int16, ElementType::int32},
    {ElementType::int32, ElementType::int32},
    {ElementType::c_long, ElementType::int32},
    {ElementType::float32, ElementType::int32},
    {ElementType::float64, ElementType::int32},
    {ElementType::long_double, ElementType::int32},
    {ElementType::float32, ElementType::float32},
    {ElementType::float64, ElementType::float64},
}};

}  // namespace

std::optional<PairMembers> pair_members(ElementType type) {
  if (type < first_pair) {
    return std::nullopt;
  }
  return pairs[number(type) - number(first_pair)];
}

ElementFormat format_of(ElementType type) {
  return formats.at(number(type));
}

}  // namespace ductile::datatype
