#include "mpi/attributes/caching.hpp"

#include <algorithm>
#include <array>

#include "base/error.hpp"

namespace ductile::mpi {
namespace {

struct KeyvalName {
  int keyval;
  const char* text;
};

constexpr std::array keyval_names{
    KeyvalName{constant::tag_ub, "MPI_TAG_UB"},
    KeyvalName{constant::io, "MPI_IO"},
    KeyvalName{constant::host, "MPI_HOST"},
    KeyvalName{constant::wtime_is_global, "MPI_WTIME_IS_GLOBAL"},
    KeyvalName{constant::appnum, "MPI_APPNUM"},
    KeyvalName{constant::lastusedcode, "MPI_LASTUSEDCODE"},
    KeyvalName{constant::universe_size, "MPI_UNIVERSE_SIZE"},
    KeyvalName{constant::ft, "MPIX_FT"},
    KeyvalName{constant::win_base, "MPI_WIN_BASE"},
    KeyvalName{constant::win_disp_unit, "MPI_WIN_DISP_UNIT"},
    KeyvalName{constant::win_size, "MPI_WIN_SIZE"},
    KeyvalName{constant::win_create_flavor, "MPI_WIN_CREATE_FLAVOR"},
    KeyvalName{constant::win_model, "MPI_WIN_MODEL"},
};

const char* name_of_predefined_keyval(int keyval) {
  const auto* found = std::ranges::find(keyval_names, keyval, &KeyvalName::keyval);
  return found != keyval_names.end() ? found->text : nullptr;
}

}  // namespace

Keyval& find_keyval(int keyval, Kind owner) {
  if (keyval == constant::keyval_invalid) {
    fail(ErrorClass::keyval, "the keyval is MPI_KEYVAL_INVALID");
  }
  if (const char* name = name_of_predefined_keyval(keyval)) {
    fail(ErrorClass::keyval,
         "the keyval is {}, which is predefined, and not one that the program has made for a {}", name,
         facts_of(owner).noun);
  }
  const auto bits = static_cast<std::uint32_t>(keyval);
  Object* object = the_objects->find(Handle{bits});
  if (object == nullptr || object->kind() != Kind::keyval) {
    fail(ErrorClass::keyval, "the keyval is {:#x}, which is no keyval, or one that has been freed", bits);
  }
  auto& found = static_cast<Keyval&>(*object);
  if (found.serves != owner) {
    fail(ErrorClass::keyval, "the keyval is {:#x}, which was made for a {}, not for a {}", bits,
         facts_of(found.serves).noun, facts_of(owner).noun);
  }
  return found;
}

Keyval& find_unfreed_keyval(int keyval, Kind owner) {
  Keyval& found = find_keyval(keyval, owner);
  if (!found.is_published()) {
    fail(ErrorClass::keyval, "the keyval is {:#x}, which has been freed", number(found.handle()));
  }
  return found;
}

}  // namespace ductile::mpi
