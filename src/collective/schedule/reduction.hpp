#pragma once

#include "base/ref.hpp"
#include "datatype/buffer.hpp"
#include "datatype/kernels/reduction.hpp"

namespace ductile::collective {

/// A reduction function of the program's, bound to its datatype.
class UserFunction : public RefCounted {
 public:
  /// Sets `inout[i] = in[i] op inout[i]` for `count` items. It is called without access to the endpoint.
  virtual void apply(const std::byte* in, std::byte* inout, Count count) const = 0;
};

/// How a collective combines the items of its buffers. It owns nothing; a schedule keeps what it needs.
struct Reduction {
  /// A predefined operation on items that consist of `element`s alone. The two are the same object for a
  /// predefined datatype.
  Reduction(datatype::Kernel its_kernel, const datatype::Layout& its_item,
            const datatype::Layout& its_element, datatype::ReduceOp its_operation)
      : item(&its_item), element(&its_element), kernel(its_kernel), operation(its_operation) {}

  Reduction(const UserFunction& its_function, const datatype::Layout& its_item, bool commutes)
      : item(&its_item), element(&its_item), function(&its_function), is_commutative(commutes) {}

  /// The program's datatype.
  const datatype::Layout* item;
  /// What the kernel or function works on, and the unit in which algorithms divide a buffer.
  const datatype::Layout* element;
  datatype::Kernel kernel = nullptr;
  const UserFunction* function = nullptr;
  /// The predefined operation that the kernel carries out.
  datatype::ReduceOp operation{};
  bool is_commutative = true;

  /// Whether the result has the same bits however the operands are grouped and ordered.
  bool is_exact() const {
    return kernel != nullptr && datatype::is_exact(operation, element->element_type().value());
  }

  Bytes size_of(Count items) const { return static_cast<Bytes>(items) * item->size(); }

  Count elements_in(Count items) const {
    return item == element ? items : static_cast<Count>(size_of(items) / element->size());
  }

  /// Whether that many items are an array of elements just as they lie.
  bool is_direct(Count items) const {
    return item == element || (item->is_contiguous(items) && element->is_contiguous(2));
  }

  /// Where that array starts.
  std::byte* first_element(const void* items) const {
    return datatype::displaced(items, item == element ? 0 : item->true_lower_bound());
  }

  /// Sets `inout[i] = in[i] op inout[i]` at once, outside any schedule.
  void apply(const void* in, void* inout, Count items) const;
};

}  // namespace ductile::collective
