#pragma once

#include <type_traits>

// The operations, on numbers and on vectors of them. Files built for different instruction sets include this
// one, so everything is inlined or depends on their `Loops`: the linker must not find copies to choose among.

#include "datatype/kernels/reduction.hpp"

namespace ductile::datatype::kernels {

/// Of two NaNs the processor passes on the first, and the compiler is free to swap operands. So a left NaN
/// takes the place of both.
template <class Value>
[[gnu::always_inline]] inline Value unless_nan(Value left, Value right) {
  return left == left ? right : left;  // NOLINT(misc-redundant-expression)
}

/// For a sum or a product, integers must be unsigned, so that they wrap.
template <ReduceOp operation, class Value>
[[gnu::always_inline]] inline Value apply(Value left, Value right) {
  if constexpr (operation == ReduceOp::max) {
    return left > right ? left : right;
  } else if constexpr (operation == ReduceOp::min) {
    return left < right ? left : right;
  } else if constexpr (operation == ReduceOp::sum) {
    return static_cast<Value>(left + unless_nan(left, right));
  } else if constexpr (operation == ReduceOp::product && std::is_integral_v<Value>) {
    // A short operand would otherwise become a signed int.
    return static_cast<Value>(1U * left * right);
  } else if constexpr (operation == ReduceOp::product) {
    return left * unless_nan(left, right);
  } else if constexpr (operation == ReduceOp::bitwise_and) {
    return static_cast<Value>(left & right);
  } else if constexpr (operation == ReduceOp::bitwise_or) {
    return static_cast<Value>(left | right);
  } else if constexpr (operation == ReduceOp::bitwise_xor) {
    return static_cast<Value>(left ^ right);
  } else if constexpr (operation == ReduceOp::logical_and) {
    return (left != 0) & (right != 0);
  } else if constexpr (operation == ReduceOp::logical_or) {
    return (left != 0) | (right != 0);
  } else {
    static_assert(operation == ReduceOp::logical_xor);
    return (left != 0) ^ (right != 0);
  }
}

// These choose among the kernels `Loops::kernel<operation, Number>`, and give null for any other operation.

template <class Loops, class Number, class Wrapping = Number>
Kernel arithmetic(ReduceOp operation) {
  switch (operation) {
    case ReduceOp::max:
      return Loops::template kernel<ReduceOp::max, Number>;
    case ReduceOp::min:
      return Loops::template kernel<ReduceOp::min, Number>;
    case ReduceOp::sum:
      return Loops::template kernel<ReduceOp::sum, Wrapping>;
    case ReduceOp::product:
      return Loops::template kernel<ReduceOp::product, Wrapping>;
    default:
      return nullptr;
  }
}

template <class Loops, class Unsigned>
Kernel bitwise(ReduceOp operation) {
  switch (operation) {
    case ReduceOp::bitwise_and:
      return Loops::template kernel<ReduceOp::bitwise_and, Unsigned>;
    case ReduceOp::bitwise_or:
      return Loops::template kernel<ReduceOp::bitwise_or, Unsigned>;
    case ReduceOp::bitwise_xor:
      return Loops::template kernel<ReduceOp::bitwise_xor, Unsigned>;
    default:
      return nullptr;
  }
}

template <class Loops, class Integer, class Unsigned = std::make_unsigned_t<Integer>>
Kernel integer(ReduceOp operation) {
  const Kernel found = arithmetic<Loops, Integer, Unsigned>(operation);
  return found != nullptr ? found : bitwise<Loops, Unsigned>(operation);
}

}  // namespace ductile::datatype::kernels
