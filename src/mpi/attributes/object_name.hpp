#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "mpi/binding/abi_profile.hpp"
#include "mpi/binding/text.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::mpi {

/// The name of a communicator, datatype or window. Any thread may use it.
class ObjectName {
 public:
  explicit ObjectName(std::string name = {}) : name_(std::move(name)) {}

  /// Cuts the name to the ABI's limit and drops its trailing blanks.
  void set(std::string_view name) {
    name = name.substr(0, the_abi->max_object_name - 1);
    const std::lock_guard lock(mutex_);
    name_ = name.substr(0, name.find_last_not_of(' ') + 1);
  }

  /// Fills a buffer of MPI_MAX_OBJECT_NAME.
  void get(char* buffer, int& length) const {
    const std::lock_guard lock(mutex_);
    length = copy_text(name_, buffer, the_abi->max_object_name);
  }

 private:
  mutable std::mutex mutex_;
  std::string name_;
};

/// The owner is a Comm, a Datatype or a Win. A null handle has a name too.
template <class Owner>
void get_name(HandleOf<Owner> owner, char* name, int& length) {
  constexpr Kind kind = kind_of<Owner>;
  if (owner.is_null()) {
    ObjectName(constant::name_of(owner.value)).get(name, length);
  } else {
    resolve(owner, kind == Kind::comm  ? "comm"
                   : kind == Kind::win ? "win"
                                       : "datatype")
        .name()
        .get(name, length);
  }
}

template <class Owner>
void set_name(Owner& owner, std::string_view name) {
  owner.name().set(name);
}

}  // namespace ductile::mpi
