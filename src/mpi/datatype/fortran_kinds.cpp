#include "mpi/datatype/fortran_kinds.hpp"

#include <cfloat>
#include <map>
#include <mutex>

#include "datatype/constructors.hpp"
#include "mpi/datatype/recipe.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {
namespace {

using datatype::ElementType;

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
