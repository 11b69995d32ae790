#pragma once

// A handle's integer is its low 32 bits. The adapters are for handles that are pointers in C: the others need
// none.

#include <array>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "abi/fortran/c_interface.hpp"

namespace ductile::fortran {

enum class Flow { in, out, inout };

template <class Handle>
Handle handle(int value) {
  if constexpr (std::is_pointer_v<Handle>) {
    return reinterpret_cast<Handle>(std::uintptr_t{static_cast<std::uint32_t>(value)});
  } else {
    return value;
  }
}

template <class Handle>
int integer_of(Handle value) {
  if constexpr (std::is_pointer_v<Handle>) {
    return static_cast<int>(reinterpret_cast<std::uintptr_t>(value));
  } else {
    return value;
  }
}

class OutHandle {
 public:
  explicit OutHandle(int* target) : target_(target) {}
  ~OutHandle() { *target_ = integer_of(value_); }

  template <class Object>
  operator Object**() {
    return reinterpret_cast<Object**>(&value_);
  }

 private:
  int* target_;
  void* value_ = nullptr;
};

/// An unchanged handle is not written: it may be a constant, or another thread may be reading it.
class InOutHandle {
 public:
  explicit InOutHandle(int* target) : target_(target), before_(*target), value_(handle<void*>(before_)) {}

  ~InOutHandle() {
    if (integer_of(value_) != before_) {
      *target_ = integer_of(value_);
    }
  }

  template <class Object>
  operator Object**() {
    return reinterpret_cast<Object**>(&value_);
  }

 private:
  int* target_;
  int before_;
  void* value_;
};

/// Only the elements that the call has changed are written.
class Handles {
 public:
  Handles(int* array, MPI_Count length, Flow flow);
  Handles(const Handles&) = delete;
  ~Handles();

  template <class Object>
  operator Object**() {
    return reinterpret_cast<Object**>(values_);
  }

 private:
  int* array_;
  std::size_t length_;
  Flow flow_;
  std::array<void*, 64> few_;
  std::vector<void*> many_;
  void** values_ = few_.data();
};

// The lengths of arrays that a call does not state.

/// The ranks that a rank exchanges with in a collective call.
int peer_count(int comm);

struct Degrees {
  int in = 0;
  int out = 0;
};
Degrees degrees(int comm);

/// The count at the root, and 0 at the other ranks, whose arrays need not exist.
int count_at_root(int count, int root, int comm);

}  // namespace ductile::fortran
