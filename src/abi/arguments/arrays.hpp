#pragma once

// An array's adapter also takes its length, where that is a parameter. A negative one counts as none: its own
// adapter, or the core, reports it.

#include <limits>
#include <span>
#include <vector>

#include "abi/arguments/outputs.hpp"
#include "mpi/binding/arrays.hpp"

namespace ductile::abi {

template <class Element>
std::span<Element> checked_span(const char* name, Element* elements, Count length) {
  return length > 0 ? std::span(mpi::require_non_null(elements, name), length) : std::span<Element>();
}

template <class T>
mpi::HandleOf<T> load_handle(const void* handles, std::size_t index) {
  return to_core<T>(static_cast<const CHandle<T>*>(handles)[index]);
}

template <class T>
void store_handle(void* handles, std::size_t index, mpi::HandleOf<T> handle) {
  static_cast<CHandle<T>*>(handles)[index] = from_core(handle);
}

namespace array {

inline const int* narrow(const char* /*name*/, const int* values) {
  return values;
}

inline std::span<const int> narrow(const char* name, const int* values, Count length) {
  return checked_span(name, values, length);
}

template <class Integer>
mpi::Integers wide(const char* name, const Integer* values, Count length = 0) {
  checked_span(name, values, length);
  return mpi::Integers(values);
}

template <class Group>
std::vector<int> constant(const char* name, const int* values, Count length) {
  std::vector<int> translated;
  for (const int value : checked_span(name, values, length)) {
    translated.push_back(in::constant<Group>(name, value));
  }
  return translated;
}

template <class T>
mpi::HandleArray<T> handle(const char* name, const CHandle<T>* handles, Count length = 0) {
  checked_span(name, handles, length);
  return {handles, load_handle<T>, nullptr};
}

}  // namespace array

namespace out_array {

/// It may be null.
inline DirectOutput<int*> narrow(const char* /*name*/, int* values) {
  return {values};
}

inline DirectOutput<std::span<int>> narrow(const char* name, int* values, Count length) {
  return {checked_span(name, values, length)};
}

template <class Integer>
DirectOutput<std::span<Count>> wide(const char* name, Integer* values, Count length) {
  static_assert(sizeof(Integer) == sizeof(Count));
  return {checked_span(name, reinterpret_cast<Count*>(values), length)};
}

/// The core may fill only the start of the array, which then may be all that exists. So it gets a copy, in
/// which a value that is no rank marks what it has left alone.
template <class Group>
auto constant(const char* name, int* values, Count length) {
  constexpr int untouched = std::numeric_limits<int>::min();
  const std::span target = checked_span(name, values, length);
  return stage(std::vector<int>(target.size(), untouched), [=](const std::vector<int>& results) {
    for (std::size_t index = 0; index < results.size() && results[index] != untouched; ++index) {
      target[index] = Group::from_core(results[index]);
    }
  });
}

inline DirectOutput<mpi::StatusSink> status(const char* /*name*/, MPI_Status* statuses) {
  return {{statuses == MPI_STATUSES_IGNORE ? nullptr : statuses, store_status}};
}

template <class T>
DirectOutput<mpi::HandleArray<T>> handle(const char* name, CHandle<T>* handles, Count length = 0) {
  checked_span(name, handles, length);
  return {{handles, load_handle<T>, store_handle<T>}};
}

}  // namespace out_array

namespace later {

/// The handle is null until the call's request completes.
template <class T>
DirectOutput<mpi::HandleArray<T>> handle(const char* name, CHandle<T>* target) {
  *mpi::require_non_null(target, name) = from_core(mpi::HandleOf<T>{});
  return out_array::handle<T>(name, target);
}

}  // namespace later
}  // namespace ductile::abi
