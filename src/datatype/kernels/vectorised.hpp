#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "datatype/kernels/operations.hpp"
#include "datatype/kernels/reduction.hpp"

namespace ductile::datatype::kernels {

/// The kernels for vector registers of `width` bytes. One file for each instruction set instantiates it.
template <Bytes width>
class Vectorised {
 public:
  static Kernel find(ReduceOp operation, ElementType type) {
    switch (type) {
      case ElementType::byte:
        return bitwise<std::uint8_t>(operation);
      case ElementType::int8:
        return integer<std::int8_t>(operation);
      case ElementType::int16:
        return integer<std::int16_t>(operation);
      case ElementType::int32:
        return integer<std::int32_t>(operation);
      case ElementType::int64:
      case ElementType::c_long:
        return integer<std::int64_t>(operation);
      case ElementType::uint8:
        return integer<std::uint8_t>(operation);
      case ElementType::uint16:
        return integer<std::uint16_t>(operation);
      case ElementType::uint32:
        return integer<std::uint32_t>(operation);
      case ElementType::uint64:
      case ElementType::c_unsigned_long:
        return integer<std::uint64_t>(operation);
      case ElementType::float32:
        return arithmetic<float, float>(operation);
      case ElementType::float64:
        return arithmetic<double, double>(operation);
      case ElementType::complex_float32:
        return operation == ReduceOp::sum ? complex_sum<float> : nullptr;
      case ElementType::complex_float64:
        return operation == ReduceOp::sum ? complex_sum<double> : nullptr;
      default:
        return nullptr;
    }
  }

 private:
  template <class Number>
  struct Register {
    using Vector [[gnu::vector_size(width)]] = Number;
  };

  template <class Op, class Value>
  [[gnu::always_inline]] static void step(const std::byte* left, const std::byte* right, std::byte* out) {
    Value left_value;
    Value right_value;
    std::memcpy(&left_value, left, sizeof(Value));
    std::memcpy(&right_value, right, sizeof(Value));
    const Value result = Op::apply(left_value, right_value);
    std::memcpy(out, &result, sizeof(Value));
  }

  template <class Op, class Number>
  static void kernel(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
    const Bytes size = static_cast<Bytes>(count) * sizeof(Number);
    Bytes offset = 0;
    for (; offset + width <= size; offset += width) {
      step<Op, typename Register<Number>::Vector>(left + offset, right + offset, out + offset);
    }
    for (; offset < size; offset += sizeof(Number)) {
      step<Op, Number>(left + offset, right + offset, out + offset);
    }
  }

  template <class Part>
  static void complex_sum(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
    kernel<Sum, Part>(left, right, out, 2 * count);
  }

  template <class Number, class Wrapping>
  static Kernel arithmetic(ReduceOp operation) {
    switch (operation) {
      case ReduceOp::max:
        return kernel<Max, Number>;
      case ReduceOp::min:
        return kernel<Min, Number>;
      case ReduceOp::sum:
        return kernel<Sum, Wrapping>;
      case ReduceOp::product:
        return kernel<Product, Wrapping>;
      default:
        return nullptr;
    }
  }

  template <class Unsigned>
  static Kernel bitwise(ReduceOp operation) {
    switch (operation) {
      case ReduceOp::bitwise_and:
        return kernel<BitwiseAnd, Unsigned>;
      case ReduceOp::bitwise_or:
        return kernel<BitwiseOr, Unsigned>;
      case ReduceOp::bitwise_xor:
        return kernel<BitwiseXor, Unsigned>;
      default:
        return nullptr;
    }
  }

  template <class Integer>
  static Kernel integer(ReduceOp operation) {
    using Unsigned = std::make_unsigned_t<Integer>;
    const Kernel found = arithmetic<Integer, Unsigned>(operation);
    return found != nullptr ? found : bitwise<Unsigned>(operation);
  }
};

}  // namespace ductile::datatype::kernels
