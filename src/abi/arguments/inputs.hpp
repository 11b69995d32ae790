#pragma once

#include <string_view>

#include "abi/conversion.hpp"
#include "mpi/binding/addresses.hpp"
#include "mpi/collective/op.hpp"
#include "mpi/comm/comm.hpp"
#include "mpi/datatype/datatype.hpp"
#include "mpi/info/info.hpp"
#include "mpi/object/handles.hpp"

namespace ductile::abi {

/// What the core takes for a constant of that group.
template <class Group>
using CoreConstant = std::conditional_t<std::is_same_v<Group, group::error_code>, ErrorClass, int>;

namespace in {

template <class Integer>
Integer number(const char* /*name*/, Integer value) {
  return value;
}

template <class Integer>
Integer not_negative(ErrorClass error_class, const char* name, Integer value) {
  if (value < 0) [[unlikely]] {
    fail(error_class, "{} is {}, and must not be negative", name, value);
  }
  return value;
}

template <class Integer>
Integer count(const char* name, Integer value) {
  return not_negative(ErrorClass::count, name, value);
}

template <class Integer>
Integer length(const char* name, Integer value) {
  return not_negative(ErrorClass::arg, name, value);
}

inline bool flag(const char* /*name*/, int value) {
  return value != 0;
}

template <class Group>
CoreConstant<Group> constant(const char* name, int value) {
  if (!Group::admits(value)) {
    fail(ErrorClass::arg, "{} is {}, which is no {}", name, value, Group::name);
  }
  return CoreConstant<Group>{Group::to_core(value)};
}

template <class Void>
Void* buffer(const char* /*name*/, Void* address) {
  if (address == MPI_IN_PLACE) {
    return reinterpret_cast<Void*>(mpi::in_place_address);
  }
  return address == MPI_BUFFER_AUTOMATIC ? reinterpret_cast<Void*>(mpi::automatic_buffer_address) : address;
}

template <class Int>
Int* weights(const char* /*name*/, Int* values) {
  if (values == MPI_UNWEIGHTED) {
    return reinterpret_cast<Int*>(mpi::unweighted_address);
  }
  return values == MPI_WEIGHTS_EMPTY ? reinterpret_cast<Int*>(mpi::empty_weights_address) : values;
}

inline void* pointer(const char* /*name*/, void* value) {
  return value;
}

inline std::string_view string(const char* name, const char* value) {
  return mpi::require_non_null(value, name);
}

template <class Status>
Status& existing_status(const char* name, Status* status) {
  if (status == MPI_STATUS_IGNORE || status == nullptr) {
    fail(ErrorClass::arg, "{} is MPI_STATUS_IGNORE or a null pointer", name);
  }
  return *status;
}

inline mpi::Status const_status(const char* name, const MPI_Status* status) {
  return load_status(existing_status(name, status));
}

template <class T>
T& handle(const char* name, CHandle<T> value) {
  return mpi::resolve(to_core<T>(value), name);
}

template <class T>
T* optional_handle(const char* name, CHandle<T> value) {
  return to_core<T>(value).is_null() ? nullptr : &handle<T>(name, value);
}

}  // namespace in

namespace counted {

/// Programs written for MPICH pass MPI_DATATYPE_NULL where there are no elements.
template <class T>
T& handle(const char* name, CHandle<T> value, Count count) {
  const mpi::HandleOf<T> type = to_core<T>(value);
  return mpi::resolve(count == 0 && type.is_null() ? mpi::HandleOf<T>{mpi::constant::byte} : type, name);
}

}  // namespace counted

namespace defaulted {

/// Programs written for Open MPI pass MPI_ERRHANDLER_NULL to get the initial error handler.
template <class T>
T& handle(const char* name, CHandle<T> value) {
  return to_core<T>(value).is_null() ? mpi::initial_errhandler() : in::handle<T>(name, value);
}

}  // namespace defaulted

namespace lazy {

inline const char* string(const char* /*name*/, const char* value) {
  return value;
}

template <class T>
mpi::HandleOf<T> handle(const char* /*name*/, CHandle<T> value) {
  return to_core<T>(value);
}

}  // namespace lazy
}  // namespace ductile::abi
