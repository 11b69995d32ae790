#include "mpi/attributes/caching.hpp"

#include <utility>

#include "base/error.hpp"

namespace ductile::mpi {
namespace {

constexpr std::pair<int, const char*> predefined_keyvals[] = {
    {constant::tag_ub, "MPI_TAG_UB"},
    {constant::io, "MPI_IO"},
    {constant::host, "MPI_HOST"},
    {constant::wtime_is_global, "MPI_WTIME_IS_GLOBAL"},
    {constant::appnum, "MPI_APPNUM"},
    {constant::lastusedcode, "MPI_LASTUSEDCODE"},
    {constant::universe_size, "MPI_UNIVERSE_SIZE"},
    {constant::ft, "MPIX_FT"},
    {constant::win_base, "MPI_WIN_BASE"},
    {constant::win_disp_unit, "MPI_WIN_DISP_UNIT"},
    {constant::win_size, "MPI_WIN_SIZE"},
    {constant::win_create_flavor, "MPI_WIN_CREATE_FLAVOR"},
    {constant::win_model, "MPI_WIN_MODEL"},
};

}  // namespace

Keyval& find_keyval(int keyval, Kind owner) {
  if (keyval == constant::keyval_invalid) {
    fail(ErrorClass::keyval, "the keyval is MPI_KEYVAL_INVALID");
  }
  for (const auto& [predefined, name] : predefined_keyvals) {
    if (keyval == predefined) {
      fail(ErrorClass::keyval,
           "the keyval is {}, which is predefined, and not one that the program has made for a {}", name,
           facts_of(owner).noun);
    }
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
