#include "mpi/datatype/predefined.hpp"

#include <cfloat>
#include <map>
#include <mutex>
#include <type_traits>

#include "datatype/constructors.hpp"
#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

using datatype::ElementType;

struct Named {
  Handle handle;
  ElementType element;
};

/// The standard allows no reduction on characters, but other libraries do, and programs rely on it.
constexpr ElementType plain_char = std::is_signed_v<char> ? ElementType::int8 : ElementType::uint8;

/// Fortran's default kinds are gfortran's.
constexpr Named named_types[] = {
    {constant::aint, ElementType::int64},
    {constant::count, ElementType::int64},
    {constant::offset, ElementType::int64},
    {constant::packed, ElementType::packed},
    {constant::byte, ElementType::byte},
    {constant::wchar, ElementType::wide_character},
    {constant::char_, plain_char},
    {constant::signed_char, ElementType::int8},
    {constant::unsigned_char, ElementType::uint8},
    {constant::short_, ElementType::int16},
    {constant::unsigned_short, ElementType::uint16},
    {constant::int_, ElementType::int32},
    {constant::unsigned_, ElementType::uint32},
    {constant::long_, ElementType::c_long},
    {constant::unsigned_long, ElementType::c_unsigned_long},
    {constant::long_long, ElementType::int64},
    {constant::unsigned_long_long, ElementType::uint64},
    {constant::int8_t, ElementType::int8},
    {constant::int16_t, ElementType::int16},
    {constant::int32_t, ElementType::int32},
    {constant::int64_t, ElementType::int64},
    {constant::uint8_t, ElementType::uint8},
    {constant::uint16_t, ElementType::uint16},
    {constant::uint32_t, ElementType::uint32},
    {constant::uint64_t, ElementType::uint64},
    {constant::c_bool, ElementType::logical8},
    {constant::cxx_bool, ElementType::logical8},
    {constant::bfloat16, ElementType::bfloat16},
    {constant::c_float16, ElementType::float16},
    {constant::float_, ElementType::float32},
    {constant::double_, ElementType::float64},
    {constant::long_double, ElementType::long_double},
    {constant::c_short_float_complex, ElementType::complex_float16},
    {constant::cxx_short_float_complex, ElementType::complex_float16},
    {constant::c_float_complex, ElementType::complex_float32},
    {constant::c_double_complex, ElementType::complex_float64},
    {constant::c_long_double_complex, ElementType::complex_long_double},
    {constant::cxx_float_complex, ElementType::complex_float32},
    {constant::cxx_double_complex, ElementType::complex_float64},
    {constant::cxx_long_double_complex, ElementType::complex_long_double},
    {constant::character, ElementType::uint8},
    {constant::logical, ElementType::logical32},
    {constant::integer, ElementType::int32},
    {constant::real, ElementType::float32},
    {constant::double_precision, ElementType::float64},
    {constant::complex, ElementType::complex_float32},
    {constant::double_complex, ElementType::complex_float64},
    {constant::logical1, ElementType::logical8},
    {constant::logical2, ElementType::logical16},
    {constant::logical4, ElementType::logical32},
    {constant::logical8, ElementType::logical64},
    {constant::logical16, ElementType::logical128},
    {constant::integer1, ElementType::int8},
    {constant::integer2, ElementType::int16},
    {constant::integer4, ElementType::int32},
    {constant::integer8, ElementType::int64},
    {constant::integer16, ElementType::int128},
    {constant::real2, ElementType::float16},
    {constant::real4, ElementType::float32},
    {constant::real8, ElementType::float64},
    {constant::real16, ElementType::float128},
    {constant::complex4, ElementType::complex_float16},
    {constant::complex8, ElementType::complex_float32},
    {constant::complex16, ElementType::complex_float64},
    {constant::complex32, ElementType::complex_float128},
    {constant::short_int, ElementType::short_int},
    {constant::two_int, ElementType::int_int},
    {constant::long_int, ElementType::long_int},
    {constant::float_int, ElementType::float_int},
    {constant::double_int, ElementType::double_int},
    {constant::long_double_int, ElementType::long_double_int},
    {constant::two_integer, ElementType::int_int},
    {constant::two_real, ElementType::float_float},
    {constant::two_double_precision, ElementType::double_double},
};

struct Sized {
  int type_class;
  int size;
  Handle handle;
};

constexpr Sized sized_types[] = {
    {constant::typeclass_integer, 1, constant::integer1},
    {constant::typeclass_integer, 2, constant::integer2},
    {constant::typeclass_integer, 4, constant::integer4},
    {constant::typeclass_integer, 8, constant::integer8},
    {constant::typeclass_integer, 16, constant::integer16},
    {constant::typeclass_real, 2, constant::real2},
    {constant::typeclass_real, 4, constant::real4},
    {constant::typeclass_real, 8, constant::real8},
    {constant::typeclass_real, 16, constant::real16},
    {constant::typeclass_complex, 4, constant::complex4},
    {constant::typeclass_complex, 8, constant::complex8},
    {constant::typeclass_complex, 16, constant::complex16},
    {constant::typeclass_complex, 32, constant::complex32},
};

struct Pair {
  Handle value;
  Handle index;
  Handle handle;
};

constexpr Pair pair_types[] = {
    {constant::short_, constant::int_, constant::short_int},
    {constant::int_, constant::int_, constant::two_int},
    {constant::long_, constant::int_, constant::long_int},
    {constant::float_, constant::int_, constant::float_int},
    {constant::double_, constant::int_, constant::double_int},
    {constant::long_double, constant::int_, constant::long_double_int},
    {constant::integer, constant::integer, constant::two_integer},
    {constant::real, constant::real, constant::two_real},
    {constant::double_precision, constant::double_precision, constant::two_double_precision},
};

/// Two types have a synonym, and answer with the name that the standard gave them first.
const char* default_name(Handle handle) {
  if (handle == constant::long_long) {
    return "MPI_LONG_LONG_INT";
  }
  return handle == constant::c_float_complex ? "MPI_C_COMPLEX" : constant::name_of(handle);
}

void add_named(ObjectTable& objects, Handle handle, datatype::LayoutRef layout) {
  objects.add_predefined(handle, *new Datatype(std::move(layout), default_name(handle)));
}

// What gfortran's SELECTED_INT_KIND and SELECTED_REAL_KIND choose from, in decimal digits.

struct IntegerKind {
  int range;
  ElementType element;
};

constexpr IntegerKind integer_kinds[] = {
    {2, ElementType::int8},   {4, ElementType::int16},   {9, ElementType::int32},
    {18, ElementType::int64}, {38, ElementType::int128},
};

struct RealKind {
  int precision;
  int range;
  ElementType real;
  ElementType complex;
};

constexpr RealKind real_kinds[] = {
    {6, 37, ElementType::float32, ElementType::complex_float32},
    {15, 307, ElementType::float64, ElementType::complex_float64},
    {LDBL_DIG, 4931, ElementType::long_double, ElementType::complex_long_double},
    {33, 4931, ElementType::float128, ElementType::complex_float128},
};

const RealKind& select_real_kind(int precision, int range) {
  if (precision == constant::undefined && range == constant::undefined) {
    fail(ErrorClass::arg, "p and r are both MPI_UNDEFINED");
  }
  // MPI_UNDEFINED is negative, so every kind satisfies it.
  for (const RealKind& kind : real_kinds) {
    if (kind.precision >= precision && kind.range >= range) {
      return kind;
    }
  }
  fail(ErrorClass::arg, "p is {} and r is {}, and no Fortran kind has such precision and range", precision,
       range);
}

/// The datatypes are never freed, and equal arguments give the same one.
HandleOf<Datatype> find_or_make_kind(int combiner, const std::vector<int>& arguments, ElementType element) {
  static std::mutex mutex;
  static auto& types = *new std::map<std::pair<int, std::vector<int>>, HandleOf<Datatype>>;
  const std::lock_guard lock(mutex);
  HandleOf<Datatype>& handle = types[{combiner, arguments}];
  if (handle.is_null()) {
    RecipeWriter recipe(combiner);
    for (const int argument : arguments) {
      recipe.integer(argument);
    }
    const Ref<Datatype> type = recipe.make(datatype::predefined(element));
    type->commit();
    handle = publish(type);
  }
  return handle;
}

}  // namespace

void add_predefined_datatypes(ObjectTable& objects) {
  for (const Named& type : named_types) {
    add_named(objects, type.handle, datatype::predefined(type.element));
  }
  for (const auto& [handle, element] : {std::pair{constant::two_complex, ElementType::complex_float32},
                                        {constant::two_double_complex, ElementType::complex_float64}}) {
    add_named(objects, handle, datatype::contiguous(2, *datatype::predefined(element)));
  }
  add_named(objects, constant::lb, datatype::lower_bound_marker());
  add_named(objects, constant::ub, datatype::upper_bound_marker());
}

void type_match_size(int type_class, int size, HandleOf<Datatype>& type) {
  for (const Sized& candidate : sized_types) {
    if (candidate.type_class == type_class && candidate.size == size) {
      type = {candidate.handle};
      return;
    }
  }
  fail(ErrorClass::arg, "size is {}, and no type of this class has that many bytes", size);
}

void type_get_value_index(const Datatype& value, const Datatype& index, HandleOf<Datatype>& pair) {
  pair = {};
  for (const Pair& candidate : pair_types) {
    if (candidate.value == value.handle() && candidate.index == index.handle()) {
      pair = {candidate.handle};
    }
  }
}

void type_create_f90_integer(int range, HandleOf<Datatype>& created) {
  for (const IntegerKind& kind : integer_kinds) {
    if (kind.range >= range) {
      created = find_or_make_kind(constant::combiner_f90_integer, {range}, kind.element);
      return;
    }
  }
  fail(ErrorClass::arg, "r is {}, and no Fortran integer has so many digits", range);
}

void type_create_f90_real(int precision, int range, HandleOf<Datatype>& created) {
  const ElementType element = select_real_kind(precision, range).real;
  created = find_or_make_kind(constant::combiner_f90_real, {precision, range}, element);
}

void type_create_f90_complex(int precision, int range, HandleOf<Datatype>& created) {
  const ElementType element = select_real_kind(precision, range).complex;
  created = find_or_make_kind(constant::combiner_f90_complex, {precision, range}, element);
}

}  // namespace ductile::mpi
