#include "mpi/object/object.hpp"

#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

Object::~Object() {
  if (handle_ != Handle{}) {
    the_objects->forget(*this);
  }
}

}  // namespace ductile::mpi
