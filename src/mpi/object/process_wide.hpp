#pragma once

#include <array>
#include <cstddef>
#include <new>
#include <utility>

#include "base/ids.hpp"

namespace ductile::mpi {

/// Holds the one T of the process. The folder that owns a T declares it as `the_...`, and mpi/library.cpp
/// creates it. It is never destroyed, because exit handlers and other threads may call MPI until the very
/// end.
///
/// The T lies in static storage that no other library sees, so reaching it costs no load.
template <class T>
class [[gnu::visibility("hidden")]] ProcessWide {
 public:
  template <class... Arguments>
  T& create(Arguments && ... arguments) {
    return *new (storage_.data()) T(std::forward<Arguments>(arguments)...);
  }

  T& operator*() {
    return *std::launder(reinterpret_cast<T*>(storage_.data()));
  }
  T* operator->() {
    return &**this;
  }

 private:
  alignas(T) alignas(cache_line) std::array<std::byte, sizeof(T)> storage_;
};

}  // namespace ductile::mpi
