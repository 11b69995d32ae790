#pragma once

#include <cstdint>

#include "datatype/kernels/reduction.hpp"

namespace ductile::mpi::rma {

/// What an accumulation does to each element.
struct Update {
  datatype::ReduceOp operation = datatype::ReduceOp::no_op;
  datatype::ElementType element{};
  /// The operation is `replace`, on one element, and only if that equals a second one that comes in.
  bool compares = false;

  /// How many bytes come in for `size` bytes of the target.
  Bytes incoming_size(Bytes size) const {
    return operation == datatype::ReduceOp::no_op ? 0 : compares ? 2 * size : size;
  }

  bool operator==(const Update&) const = default;
};

/// No element is larger, with its padding or without.
inline constexpr Bytes largest_element = 32;

/// Carries out an update on packed elements.
class Accumulator {
 public:
  explicit Accumulator(Update update = {});

  const Update& update() const { return update_; }
  /// Whether the operation is defined for the type.
  bool is_defined() const { return kernel_ != nullptr; }
  Bytes element_size() const { return element_size_; }

  void apply(const std::byte* incoming, std::byte* current, Bytes size) const {
    if (is_plain_) [[likely]] {
      kernel_(incoming, current, current,
              size == element_size_ ? 1 : static_cast<Count>(size / element_size_));
    } else {
      apply_otherwise(incoming, current, size);
    }
  }

 private:
  void apply_otherwise(const std::byte* incoming, std::byte* current, Bytes size) const;
  void apply_to_pair(const std::byte* incoming, std::byte* current) const;

  Update update_;
  /// Whether the update is only a call of the kernel.
  bool is_plain_ = false;
  datatype::Kernel kernel_;
  Bytes element_size_ = 0;
  /// For a pair of value and index, the size of the value.
  Bytes value_size_ = 0;
};

}  // namespace ductile::mpi::rma
