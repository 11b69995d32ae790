#include <array>
#include <bit>
#include <cstring>

#include "datatype/kernels/kernels.hpp"
#include "datatype/kernels/operations.hpp"
#include "datatype/number_formats.hpp"

namespace ductile::datatype::kernels {
namespace {

/// Numbers are kept as `Stored` and computed as `Value`.
template <ReduceOp operation, class Stored, class Value = Stored, Count parts = 1>
void elementwise(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
  const Bytes size = static_cast<Bytes>(parts * count) * sizeof(Stored);
  for (Bytes offset = 0; offset < size; offset += sizeof(Stored)) {
    const auto left_value = static_cast<Value>(load<Stored>(left + offset));
    const auto right_value = static_cast<Value>(load<Stored>(right + offset));
    store(out + offset, static_cast<Stored>(apply<operation>(left_value, right_value)));
  }
}

template <class Stored, class Value = Stored>
void complex_product(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
  const Bytes size = static_cast<Bytes>(2 * count) * sizeof(Stored);
  for (Bytes real = 0; real < size; real += 2 * sizeof(Stored)) {
    const Bytes imaginary = real + sizeof(Stored);
    const auto left_real = static_cast<Value>(load<Stored>(left + real));
    const auto left_imaginary = static_cast<Value>(load<Stored>(left + imaginary));
    const auto right_real = static_cast<Value>(load<Stored>(right + real));
    const auto right_imaginary = static_cast<Value>(load<Stored>(right + imaginary));
    store(out + real, static_cast<Stored>(left_real * right_real - left_imaginary * right_imaginary));
    store(out + imaginary, static_cast<Stored>(left_real * right_imaginary + left_imaginary * right_real));
  }
}

template <ReduceOp operation, class Value, class Index>
bool prefers_left(Value left, Index left_index, Value right, Index right_index) {
  if constexpr (operation == ReduceOp::min_location) {
    return left == right ? left_index < right_index : left < right;
  } else if constexpr (operation == ReduceOp::max_location) {
    return left == right ? left_index < right_index : left > right;
  } else {
    return operation == ReduceOp::replace;
  }
}

template <ReduceOp operation, class Value, class Index>
void choose_pairs(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
  struct Pair {
    Value value;
    Index index;
  };
  for (Bytes value = 0; value < static_cast<Bytes>(count) * sizeof(Pair); value += sizeof(Pair)) {
    const Bytes index = value + offsetof(Pair, index);
    const bool is_left = prefers_left<operation>(load<Value>(left + value), load<Index>(left + index),
                                                 load<Value>(right + value), load<Index>(right + index));
    const std::byte* chosen = is_left ? left : right;
    std::memmove(out + value, chosen + value, sizeof(Value));
    std::memmove(out + index, chosen + index, sizeof(Index));
  }
}

template <ReduceOp operation, Bytes size>
void choose_all(const std::byte* left, const std::byte* right, std::byte* out, Count count) {
  const std::byte* chosen = operation == ReduceOp::replace ? left : right;
  if (chosen != out && count > 0) {
    std::memcpy(out, chosen, static_cast<Bytes>(count) * size);
  }
}

/// Every size of an element is a power of two.
template <ReduceOp operation>
Kernel choice(Bytes size) {
  static constexpr std::array<Kernel, 6> kernels{choose_all<operation, 1>,  choose_all<operation, 2>,
                                                 choose_all<operation, 4>,  choose_all<operation, 8>,
                                                 choose_all<operation, 16>, choose_all<operation, 32>};
  return kernels[std::countr_zero(size)];
}

template <ReduceOp operation>
Kernel logical(Bytes size) {
  static constexpr std::array<Kernel, 5> kernels{
      elementwise<operation, std::uint8_t>, elementwise<operation, std::uint16_t>,
      elementwise<operation, std::uint32_t>, elementwise<operation, std::uint64_t>,
      elementwise<operation, Uint128>};
  return kernels[std::countr_zero(size)];
}

template <class Stored>
struct LoopsOver {
  template <ReduceOp operation, class Value>
  static constexpr Kernel kernel = elementwise<operation, Stored, Value>;
};

template <class Stored, class Value = Stored>
Kernel complex(ReduceOp operation) {
  if (operation == ReduceOp::sum) {
    return elementwise<ReduceOp::sum, Stored, Value, 2>;
  }
  return operation == ReduceOp::product ? complex_product<Stored, Value> : nullptr;
}

template <class Value, class Index>
Kernel pair(ReduceOp operation) {
  switch (operation) {
    case ReduceOp::min_location:
      return choose_pairs<ReduceOp::min_location, Value, Index>;
    case ReduceOp::max_location:
      return choose_pairs<ReduceOp::max_location, Value, Index>;
    case ReduceOp::replace:
      return choose_pairs<ReduceOp::replace, Value, Index>;
    case ReduceOp::no_op:
      return choose_pairs<ReduceOp::no_op, Value, Index>;
    default:
      return nullptr;
  }
}

Kernel find_for_pair(ReduceOp operation, ElementType type) {
  switch (type) {
    case ElementType::short_int:
      return pair<short, int>(operation);
    case ElementType::int_int:
      return pair<int, int>(operation);
    case ElementType::long_int:
      return pair<long, int>(operation);
    case ElementType::float_int:
      return pair<float, int>(operation);
    case ElementType::double_int:
      return pair<double, int>(operation);
    case ElementType::long_double_int:
      return pair<long double, int>(operation);
    case ElementType::float_float:
      return pair<float, float>(operation);
    default:
      return pair<double, double>(operation);
  }
}

Kernel find_for_number(ReduceOp operation, ElementType type) {
  switch (type) {
    case ElementType::int128:
      return integer<LoopsOver<Int128>, Int128, Uint128>(operation);
    case ElementType::bfloat16:
      return arithmetic<LoopsOver<BFloat16>, float>(operation);
    case ElementType::float16:
      return arithmetic<LoopsOver<Float16>, float>(operation);
    case ElementType::float128:
      return arithmetic<LoopsOver<Float128>, Float128>(operation);
    case ElementType::long_double:
      return arithmetic<LoopsOver<long double>, long double>(operation);
    case ElementType::complex_float16:
      return complex<Float16, float>(operation);
    case ElementType::complex_float32:
      return operation == ReduceOp::product ? complex_product<float> : nullptr;
    case ElementType::complex_float64:
      return operation == ReduceOp::product ? complex_product<double> : nullptr;
    case ElementType::complex_float128:
      return complex<Float128>(operation);
    case ElementType::complex_long_double:
      return complex<long double>(operation);
    default:
      return nullptr;
  }
}

}  // namespace

Kernel find_scalar(ReduceOp operation, ElementType type) {
  if (pair_members(type)) {
    return find_for_pair(operation, type);
  }
  const Bytes size = format_of(type).size();
  const bool has_truth = type >= ElementType::int8 && type <= ElementType::logical128;
  switch (operation) {
    case ReduceOp::replace:
      return choice<ReduceOp::replace>(size);
    case ReduceOp::no_op:
      return choice<ReduceOp::no_op>(size);
    case ReduceOp::logical_and:
      return has_truth ? logical<ReduceOp::logical_and>(size) : nullptr;
    case ReduceOp::logical_or:
      return has_truth ? logical<ReduceOp::logical_or>(size) : nullptr;
    case ReduceOp::logical_xor:
      return has_truth ? logical<ReduceOp::logical_xor>(size) : nullptr;
    default:
      return find_for_number(operation, type);
  }
}

}  // namespace ductile::datatype::kernels
