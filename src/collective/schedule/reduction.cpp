#include "collective/schedule/reduction.hpp"

#include <algorithm>
#include <array>
#include <span>

namespace ductile::collective {
namespace {

using datatype::Buffer;

constexpr Bytes chunk_size = 4 * kibibyte;
using GatherBuffer = std::array<std::byte, chunk_size>;

/// For items whose elements are scattered: gathers them into arrays, a chunk at a time.
void apply_in_chunks(const Reduction& reduction, const Buffer& in, const Buffer& inout) {
  const datatype::Layout& element = *reduction.element;
  const Bytes step = chunk_size / static_cast<Bytes>(element.extent()) * element.size();
  GatherBuffer packed;
  GatherBuffer left;
  GatherBuffer right;
  for (Bytes offset = 0; offset < in.size(); offset += step) {
    const std::span bytes(packed.data(), std::min(step, in.size() - offset));
    const auto count = static_cast<Count>(bytes.size() / element.size());
    in.read(offset, bytes);
    Buffer(left.data(), count, element).write(0, bytes);
    inout.read(offset, bytes);
    Buffer(right.data(), count, element).write(0, bytes);
    reduction.kernel(left.data(), right.data(), right.data(), count);
    Buffer(right.data(), count, element).read(0, bytes);
    inout.write(offset, bytes);
  }
}

}  // namespace

void Reduction::apply(const void* in, void* inout, Count items) const {
  if (size_of(items) == 0) {
    return;
  }
  if (function != nullptr) {
    function->apply(first_element(in), first_element(inout), items);
  } else if (is_direct(items)) {
    kernel(first_element(in), first_element(inout), first_element(inout), elements_in(items));
  } else {
    apply_in_chunks(*this, Buffer(in, items, *item), Buffer(inout, items, *item));
  }
}

}  // namespace ductile::collective
