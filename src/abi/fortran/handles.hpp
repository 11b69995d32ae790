#pragma once

// The adapters for handles that are pointers in C. The others need none.

#include <array>
#include <vector>

#include "abi/fortran/c_interface.hpp"

namespace ductile::fortran {

using abi::from_integer;
using abi::to_integer;

enum class Flow { in, out, inout };

template <class Handle>
class OutHandle {
 public:
  explicit OutHandle(int* target) : target_(target) {}
  ~OutHandle() { *target_ = to_integer(value_); }
  operator Handle*() { return &value_; }

 private:
  int* target_;
  Handle value_ = nullptr;
};

/// An unchanged handle is not written: it may be a constant, or another thread may be reading it.
template <class Handle>
class InOutHandle {
 public:
  explicit InOutHandle(int* target) : target_(target), before_(from_integer<Handle>(*target)) {}

  ~InOutHandle() {
    if (value_ != before_) {
      *target_ = to_integer(value_);
    }
  }

  operator Handle*() { return &value_; }

 private:
  int* target_;
  Handle before_;
  Handle value_ = before_;
};

/// Only the elements that the call has changed are written.
template <class Handle>
class Handles {
 public:
  [[gnu::noinline]] Handles(int* array, MPI_Count length, Flow flow)
      : array_(array), length_(length > 0 ? length : 0), flow_(flow) {
    if (length_ > few_.size()) {
      many_.resize(length_);
      values_ = many_.data();
    }
    for (std::size_t index = 0; index < length_; ++index) {
      values_[index] = before(index);
    }
  }

  Handles(const Handles&) = delete;

  [[gnu::noinline]] ~Handles() {
    for (std::size_t index = 0; flow_ != Flow::in && index < length_; ++index) {
      if (values_[index] != before(index)) {
        array_[index] = to_integer(values_[index]);
      }
    }
  }

  operator Handle*() { return values_; }

 private:
  Handle before(std::size_t index) const {
    return flow_ == Flow::out ? nullptr : from_integer<Handle>(array_[index]);
  }

  int* array_;
  std::size_t length_;
  Flow flow_;
  std::array<Handle, 64> few_;
  std::vector<Handle> many_;
  Handle* values_ = few_.data();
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
