#pragma once

// From handles to objects and back.

#include <string_view>

#include "mpi/object/object.hpp"
#include "mpi/object/object_table.hpp"

namespace ductile::mpi {

/// Says why `handle`, the argument of that name, is no live object of its kind.
[[noreturn, gnu::cold]] void fail_bad_handle(Kind kind, Handle handle, std::string_view argument);

/// The slow path of `resolve`: the calling thread's communicator, if the handle is a thread communicator's.
/// It fails on any other handle.
[[gnu::cold]] Object& resolve_indirectly(Kind kind, Handle handle, const char* argument);

/// The object of a valid handle that needs no slow path, or null.
template <class T>
inline T* try_resolve(HandleOf<T> handle) {
  Object* object = the_objects->find(handle.value);
  const bool is_valid = object != nullptr && object->kind() == kind_of<T> && object->is_published();
  return is_valid ? static_cast<T*>(object) : nullptr;
}

/// The object that the argument of that name stands for. It fails if there is none.
template <class T>
inline T& resolve(HandleOf<T> handle, const char* argument) {
  if (T* object = try_resolve(handle)) [[likely]] {
    return *object;
  }
  return static_cast<T&>(resolve_indirectly(kind_of<T>, handle.value, argument));
}

/// Gives the program a handle to the object. The program must free that handle.
template <class T>
HandleOf<T> publish(T& object) {
  return {the_objects->publish(object)};
}

/// The null handle for a null reference.
template <class T>
HandleOf<T> publish(const Ref<T>& object) {
  return object ? publish(*object) : HandleOf<T>{};
}

/// Frees one of the program's handles and sets it to null. The object may go with it.
template <class T>
void retire(HandleOf<T>& handle, const char* argument) {
  ObjectTable::retire(resolve(handle, argument));
  handle = {};
}

/// Fails if the program may not free or change the object.
void require_not_predefined(const Object& object, const char* argument);

}  // namespace ductile::mpi
