#pragma once

#include <cstdint>
#include <cstring>

#include "datatype/kernels/operations.hpp"

namespace ductile::datatype::kernels {

/// For registers whose width only the processor knows. The compiler then vectorises a plain loop.
inline constexpr Bytes scalable_width = 0;

/// The kernels for vector registers of `width` bytes. One file for each instruction set instantiates it.
template <Bytes width>
struct Vectorised {
  static Kernel find(ReduceOp operation, ElementType type) {
    switch (type) {
      case ElementType::byte:
        return bitwise<Vectorised, std::uint8_t>(operation);
      case ElementType::int8:
        return integer<Vectorised, std::int8_t>(operation);
      case ElementType::int16:
        return integer<Vectorised, std::int16_t>(operation);
      case ElementType::int32:
        return integer<Vectorised, std::int32_t>(operation);
      case ElementType::int64:
      case ElementType::c_long:
        return integer<Vectorised, std::int64_t>(operation);
      case ElementType::uint8:
        return integer<Vectorised, std::uint8_t>(operation);
      case ElementType::uint16:
        return integer<Vectorised, std::uint16_t>(operation);
      case ElementType::uint32:
        return integer<Vectorised, std::uint32_t>(operation);
      case ElementType::uint64:
      case ElementType::c_unsigned_long:
        return integer<Vectorised, std::uint64_t>(operation);
      case ElementType::float32:
        return arithmetic<Vectorised, float>(operation);
      case ElementType::float64:
        return arithmetic<Vectorised, double>(operation);
      case ElementType::complex_float32:
        return operation == ReduceOp::sum ? complex_sum<float> : nullptr;
      case ElementType::complex_float64:
        return operation == ReduceOp::sum ? complex_sum<double> : nullptr;
      default:
        return nullptr;
    }
  }

  template <class Number>
  struct Register {
    using Vector[[gnu::vector_size(width != scalable_width ? width : sizeof(Number))]] = Number;
  };

  template <ReduceOp operation, class Value>
  [[gnu::always_inline]] static void step(const std::byte* left, const std::byte* right, std::byte* out) {
    Value left_value;
    Value right_value;
    std::memcpy(&left_value, left, sizeof(Value));
    std::memcpy(&right_value, right, sizeof(Value));
    const Value result = apply<operation>(left_value, right_value);
    std::memcpy(out, &result, sizeof(Value));
  }

  template <ReduceOp operation, class Number>
  static void kernel(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
    const Bytes size = static_cast<Bytes>(count) * sizeof(Number);
    Bytes offset = 0;
    if constexpr (width != scalable_width) {
      for (; offset + width <= size; offset += width) {
        step<operation, typename Register<Number>::Vector>(left + offset, right + offset, out + offset);
      }
    }
    for (; offset < size; offset += sizeof(Number)) {
      step<operation, Number>(left + offset, right + offset, out + offset);
    }
  }

  template <class Part>
  static void complex_sum(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
    kernel<ReduceOp::sum, Part>(left, right, out, 2 * count);
  }
};

}  // namespace ductile::datatype::kernels
