#include "mpi/window/engine/accumulator.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/copy_bytes.hpp"

namespace ductile::mpi::rma {

using datatype::ReduceOp;

Accumulator::Accumulator(Update update)
    : update_(update), kernel_(datatype::find_kernel(update.operation, update.element)) {
  is_plain_ = update.operation != ReduceOp::replace && update.operation != ReduceOp::no_op;
  if (const auto members = datatype::pair_members(update.element)) {
    value_size_ = datatype::format_of(members->value).size();
    element_size_ = value_size_ + datatype::format_of(members->index).size();
    is_plain_ &= element_size_ == 2 * value_size_;
  } else {
    element_size_ = datatype::format_of(update.element).size();
  }
}

void Accumulator::apply_otherwise(const std::byte* incoming, std::byte* current, Bytes size) const {
  if (update_.operation == ReduceOp::replace) {
    if (!update_.compares || std::memcmp(current, incoming + size, size) == 0) {
      copy_bytes(current, incoming, size);
    }
  } else if (update_.operation != ReduceOp::no_op) {
    for (Bytes done = 0; done < size; done += element_size_) {
      apply_to_pair(incoming + done, current + done);
    }
  }
}

/// Kernels take pairs as C lays them out, with padding.
void Accumulator::apply_to_pair(const std::byte* incoming, std::byte* current) const {
  const Bytes index_size = element_size_ - value_size_;
  const Bytes index_offset = std::max(value_size_, index_size);
  const auto padded = [&](const std::byte* packed) {
    std::array<std::byte, largest_element> pair{};
    std::memcpy(pair.data(), packed, value_size_);
    std::memcpy(pair.data() + index_offset, packed + value_size_, index_size);
    return pair;
  };
  auto result = padded(current);
  kernel_(padded(incoming).data(), result.data(), result.data(), 1);
  std::memcpy(current, result.data(), value_size_);
  std::memcpy(current + value_size_, result.data() + index_offset, index_size);
}

}  // namespace ductile::mpi::rma
