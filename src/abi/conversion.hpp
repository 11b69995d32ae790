#pragma once

// Values, between the ABI that this is compiled for and the core.

#include <cstdint>
#include <type_traits>

#include "layout.hpp"
#include "mpi/binding/status.hpp"
#include "translation.hpp"

namespace ductile::abi {

/// The C type of a handle to a T.
template <class T>
using CHandle = typename Handles<T>::Type;

template <class T>
mpi::HandleOf<T> to_core(CHandle<T> handle) {
  return {mpi::Handle{Handles<T>::to_core(bits_of(handle))}};
}

template <class T>
CHandle<T> from_core(mpi::HandleOf<T> handle) {
  return from_bits<CHandle<T>>(Handles<T>::from_core(number(handle.value)));
}

inline ErrorClass error_to_core(int code) {
  return ErrorClass{group::error_code::to_core(code)};
}

inline int error_from_core(ErrorClass code) {
  return group::error_code::from_core(number(code));
}

inline mpi::Status load_status(const MPI_Status& status) {
  return {group::rank::to_core(status.MPI_SOURCE), group::tag::to_core(status.MPI_TAG), bytes_of(status),
          error_to_core(status.MPI_ERROR), is_cancelled(status)};
}

inline void store_status(void* statuses, std::size_t index, const mpi::Status& status, bool with_error) {
  MPI_Status& stored = static_cast<MPI_Status*>(statuses)[index];
  stored.MPI_SOURCE = group::rank::from_core(status.source);
  stored.MPI_TAG = group::tag::from_core(status.tag);
  store_hidden_fields(stored, status.bytes, status.cancelled);
  if (with_error) {
    stored.MPI_ERROR = error_from_core(status.error);
  }
}

}  // namespace ductile::abi
