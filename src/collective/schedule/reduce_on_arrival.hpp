#pragma once

#include "collective/schedule/steps.hpp"

namespace ductile::collective {

/// Runs a kernel on each piece of an operand as that arrives, straight from the transport's memory. That
/// saves a copy of the operand. The kernel's own step reduces the remaining elements.
class ReduceOnArrival final : public messaging::FragmentConsumer {
 public:
  /// The elements have no gaps.
  ReduceOnArrival(KernelStep& step, bool arrives_left) : step_(step), arrives_left_(arrives_left) {}

  bool try_consume(Bytes offset, std::span<const std::byte> piece) override {
    const Bytes size = step_.element_size;
    const auto count = static_cast<Count>(piece.size() / size);
    if (offset != step_.done * size || piece.size() % size != 0 || count > step_.count - step_.done) {
      return false;
    }
    step_.kernel(arrives_left_ ? piece.data() : step_.left + offset,
                 arrives_left_ ? step_.right + offset : piece.data(), step_.out + offset, count);
    step_.done += count;
    return true;
  }

 private:
  KernelStep& step_;
  bool arrives_left_;
};

}  // namespace ductile::collective
