#include "mpi/attributes/object_name.hpp"

#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"

namespace ductile::mpi {

void ObjectName::set(std::string_view name) {
  name = name.substr(0, the_abi->max_object_name - 1);
  const std::lock_guard lock(mutex_);
  name_ = name.substr(0, name.find_last_not_of(' ') + 1);
}

void ObjectName::get(char* buffer, int& length) const {
  const std::lock_guard lock(mutex_);
  length = copy_text(name_, buffer, the_abi->max_object_name);
}

}  // namespace ductile::mpi
