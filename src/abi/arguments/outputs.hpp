#pragma once

// An output's adapter has the `value` that the core sets, and `store`, which is called if the call succeeds.

#include <utility>

#include "abi/arguments/inputs.hpp"

namespace ductile::abi {

/// An output that the core writes itself.
template <class View>
struct DirectOutput {
  View value;

  void store() const {}
};

template <class Core, class Store>
struct ConvertedOutput {
  Core value;
  Store write;

  void store() const { write(value); }
};

template <class Core, class Store>
ConvertedOutput<Core, Store> stage(Core initial, Store write) {
  return {std::move(initial), write};
}

/// An output that is stored even if the call fails: a completion call has results for the requests that did
/// not.
template <class Core, class Store>
struct AlwaysStoredOutput {
  Core value;
  Store write;

  ~AlwaysStoredOutput() { write(value); }
  void store() const {}
};

template <class Core, class Store>
AlwaysStoredOutput<Core, Store> store_always(Core initial, Store write) {
  return {initial, write};
}

template <class Core, class CType>
auto staged_number(const char* name, CType* target, Core initial) {
  if constexpr (std::is_same_v<Core, CType>) {
    return DirectOutput<Core&>{*target};
  } else {
    return stage(initial, [=](Core value) {
      if (!std::in_range<CType>(value)) {
        fail(ErrorClass::value_too_large, "{} would be {}; use the large-count form of this call", name,
             value);
      }
      *target = static_cast<CType>(value);
    });
  }
}

template <class Group>
auto staged_constant(int* target, int initial) {
  return stage(CoreConstant<Group>{initial},
               [=](CoreConstant<Group> value) { *target = Group::from_core(static_cast<int>(value)); });
}

namespace out {

template <class Core, class CType>
auto number(const char* name, CType* target) {
  return staged_number<Core>(name, mpi::require_non_null(target, name), 0);
}

template <class Core, class CType>
auto count(const char* name, CType* target) {
  return number<Core>(name, target);
}

template <class CType>
auto count_or_undefined(const char* name, CType* target) {
  mpi::require_non_null(target, name);
  return stage(Count{0}, [=](Count value) {
    *target = std::in_range<CType>(value) ? static_cast<CType>(value) : MPI_UNDEFINED;
  });
}

inline auto flag(const char* name, int* target) {
  mpi::require_non_null(target, name);
  return store_always(false, [=](bool value) { *target = value ? 1 : 0; });
}

template <class Group>
auto constant(const char* name, int* target) {
  return staged_constant<Group>(mpi::require_non_null(target, name), 0);
}

/// The program's variable stays as it was unless the core sets the value.
inline DirectOutput<void*&> pointer(const char* name, void* target) {
  return {*static_cast<void**>(mpi::require_non_null(target, name))};
}

inline DirectOutput<char*> text(const char* name, char* target) {
  return {mpi::require_non_null(target, name)};
}

inline DirectOutput<mpi::StatusSink> status(const char* name, MPI_Status* target) {
  return {{target == MPI_STATUS_IGNORE ? nullptr : mpi::require_non_null(target, name), store_status}};
}

template <class T>
auto handle(const char* name, CHandle<T>* target) {
  mpi::require_non_null(target, name);
  return store_always(mpi::HandleOf<T>{}, [=](mpi::HandleOf<T> value) { *target = from_core(value); });
}

}  // namespace out

namespace inout {

template <class Core, class CType>
auto number(const char* name, CType* target) {
  return staged_number<Core>(name, target, *mpi::require_non_null(target, name));
}

template <class Group>
auto constant(const char* name, int* target) {
  return staged_constant<Group>(target, Group::to_core(*mpi::require_non_null(target, name)));
}

inline auto status(const char* name, MPI_Status* target) {
  return stage(load_status(in::existing_status(name, target)),
               [=](const mpi::Status& value) { store_status(target, 0, value, true); });
}

/// An unchanged handle is not written: the program may be reading it in another thread, to cancel it.
template <class T>
auto handle(const char* name, CHandle<T>* target) {
  const mpi::HandleOf<T> before = to_core<T>(*mpi::require_non_null(target, name));
  return store_always(before, [=](mpi::HandleOf<T> value) {
    if (value != before) {
      *target = from_core(value);
    }
  });
}

}  // namespace inout
}  // namespace ductile::abi
