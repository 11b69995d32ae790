#pragma once

#include <cstdint>
#include <optional>

#include "base/ids.hpp"

namespace ductile::datatype {

/// What a predefined datatype holds. Datatypes that are stored, converted and reduced alike share one.
enum class ElementType : std::uint8_t {
  byte,
  packed,
  wide_character,
  int8,
  int16,
  int32,
  int64,
  int128,
  uint8,
  uint16,
  uint32,
  uint64,
  /// C's `long` is apart from `int64` because external32 gives it four bytes.
  c_long,
  c_unsigned_long,
  logical8,
  logical16,
  logical32,
  logical64,
  logical128,
  bfloat16,
  float16,
  float32,
  float64,
  float128,
  long_double,
  /// A complex number is named for the type of its two parts.
  complex_float16,
  complex_float32,
  complex_float64,
  complex_float128,
  complex_long_double,
  /// A value and an index, laid out as a C struct, for MINLOC and MAXLOC.
  short_int,
  int_int,
  long_int,
  float_int,
  double_int,
  long_double_int,
  float_float,
  double_double,
};

inline constexpr std::size_t element_type_count = number(ElementType::double_double) + 1;

enum class Encoding : std::uint8_t { signed_integer, unsigned_integer, logical, ieee, long_double };

/// How a type that is not a pair is stored. The sizes are those of one part; a complex number has two.
struct ElementFormat {
  Encoding encoding;
  Bytes part_size;
  Bytes external_part_size;
  Bytes parts = 1;

  constexpr Bytes size() const { return parts * part_size; }
  constexpr Bytes external_size() const { return parts * external_part_size; }
  constexpr Bytes alignment() const { return part_size; }
};

struct PairMembers {
  ElementType value;
  ElementType index;

  bool operator==(const PairMembers&) const = default;
};

/// Nothing if `type` is not a pair.
std::optional<PairMembers> pair_members(ElementType type);

/// `type` must not be a pair.
ElementFormat format_of(ElementType type);

}  // namespace ductile::datatype
