#include "datatype/kernels/reduction.hpp"

#include <gtest/gtest.h>

#include <array>
#include <climits>
#include <random>
#include <vector>

#include "datatype/constructors.hpp"
#include "datatype/number_formats.hpp"

namespace ductile::datatype {
namespace {

using enum ReduceOp;
using ByteVector = std::vector<std::byte>;

template <class Value>
Value reduce(ReduceOp operation, ElementType type, Value left, Value right) {
  Value out{};
  find_kernel(operation, type)(reinterpret_cast<std::byte*>(&left), reinterpret_cast<std::byte*>(&right),
                               reinterpret_cast<std::byte*>(&out), 1);
  return out;
}

template <class Stored, class Value = Stored>
void expect_arithmetic(ElementType type) {
  const auto result = [type](ReduceOp operation) {
    return static_cast<int>(static_cast<Value>(reduce(operation, type, Stored(-3), Stored(5))));
  };
  EXPECT_EQ((std::array{result(max), result(min), result(sum), result(product)}), (std::array{5, -3, 2, -15}))
      << "type " << int{number(type)};
}

template <class Stored, class Value = Stored>
void expect_complex_arithmetic(ElementType type) {
  const auto result = [type](ReduceOp operation) {
    const auto parts =
        reduce<std::array<Stored, 2>>(operation, type, {Stored(1), Stored(2)}, {Stored(3), Stored(-5)});
    return std::array{static_cast<int>(static_cast<Value>(parts[0])),
                      static_cast<int>(static_cast<Value>(parts[1]))};
  };
  EXPECT_EQ(result(sum), (std::array{4, -3}));
  EXPECT_EQ(result(product), (std::array{13, 1}));
}

template <class Value, class Index>
void expect_locations(ElementType type) {
  struct Pair {
    Value value;
    Index index;
  };
  EXPECT_EQ(reduce<Pair>(min_location, type, {-1, 7}, {2, 3}).index, 7);
  EXPECT_EQ(reduce<Pair>(max_location, type, {-1, 7}, {2, 3}).value, 2);
  EXPECT_EQ(reduce<Pair>(max_location, type, {2, 7}, {2, 3}).index, 3);
  EXPECT_EQ(reduce<Pair>(min_location, type, {2, 3}, {2, 7}).index, 3);
  EXPECT_EQ(reduce<Pair>(replace, type, {2, 7}, {2, 3}).index, 7);
}

TEST(Reduction, ComputesWithEveryNumber) {
  expect_arithmetic<std::int8_t>(ElementType::int8);
  expect_arithmetic<std::int16_t>(ElementType::int16);
  expect_arithmetic<std::int32_t>(ElementType::int32);
  expect_arithmetic<std::int64_t>(ElementType::int64);
  expect_arithmetic<long>(ElementType::c_long);
  expect_arithmetic<Int128>(ElementType::int128);
  expect_arithmetic<BFloat16, float>(ElementType::bfloat16);
  expect_arithmetic<Float16, float>(ElementType::float16);
  expect_arithmetic<float>(ElementType::float32);
  expect_arithmetic<double>(ElementType::float64);
  expect_arithmetic<Float128>(ElementType::float128);
  expect_arithmetic<long double>(ElementType::long_double);
  expect_complex_arithmetic<Float16, float>(ElementType::complex_float16);
  expect_complex_arithmetic<float>(ElementType::complex_float32);
  expect_complex_arithmetic<double>(ElementType::complex_float64);
  expect_complex_arithmetic<Float128>(ElementType::complex_float128);
  expect_complex_arithmetic<long double>(ElementType::complex_long_double);
}

TEST(Reduction, WrapsIntegersAndKnowsTheirSign) {
  EXPECT_EQ(reduce(sum, ElementType::int32, INT_MAX, 1), INT_MIN);
  EXPECT_EQ(reduce(product, ElementType::int64, LONG_MAX, 2L), -2);
  EXPECT_EQ(reduce<std::uint16_t>(product, ElementType::uint16, 0xffff, 0xffff), 1);
  EXPECT_EQ(reduce<std::uint8_t>(max, ElementType::uint8, 200, 1), 200);
  EXPECT_EQ(reduce(max, ElementType::uint32, UINT_MAX, 1U), UINT_MAX);
  EXPECT_EQ(reduce(min, ElementType::c_unsigned_long, ULONG_MAX, 1UL), 1);
}

TEST(Reduction, TellsTruthFromBits) {
  EXPECT_EQ(reduce(logical_and, ElementType::int32, 0x100, 2), 1);
  EXPECT_EQ(reduce(logical_xor, ElementType::logical32, -1, 1), 0);
  EXPECT_TRUE(reduce<Int128>(logical_or, ElementType::logical128, Int128{1} << 100, 0) == 1);
  EXPECT_EQ(reduce(bitwise_and, ElementType::int32, 6, 3), 2);
  EXPECT_EQ(reduce(bitwise_or, ElementType::int64, 6L, 3L), 7);
  EXPECT_EQ(reduce<unsigned char>(bitwise_xor, ElementType::byte, 6, 3), 5);
  EXPECT_EQ(reduce(replace, ElementType::wide_character, 6, 3), 6);
  EXPECT_EQ(reduce(no_op, ElementType::float64, 6.0, 3.0), 3.0);
}

TEST(Reduction, LocatesExtremesAndPrefersTheLowerIndex) {
  expect_locations<short, int>(ElementType::short_int);
  expect_locations<int, int>(ElementType::int_int);
  expect_locations<long, int>(ElementType::long_int);
  expect_locations<float, int>(ElementType::float_int);
  expect_locations<double, int>(ElementType::double_int);
  expect_locations<long double, int>(ElementType::long_double_int);
  expect_locations<float, float>(ElementType::float_float);
  expect_locations<double, double>(ElementType::double_double);
}

TEST(Reduction, RefusesWhatTheStandardDoesNotDefine) {
  EXPECT_EQ(find_kernel(sum, ElementType::byte), nullptr);
  EXPECT_EQ(find_kernel(max, ElementType::complex_float64), nullptr);
  EXPECT_EQ(find_kernel(bitwise_or, ElementType::float32), nullptr);
  EXPECT_EQ(find_kernel(logical_and, ElementType::float64), nullptr);
  EXPECT_EQ(find_kernel(sum, ElementType::logical8), nullptr);
  EXPECT_EQ(find_kernel(sum, ElementType::int_int), nullptr);
  EXPECT_EQ(find_kernel(min_location, ElementType::int32), nullptr);
}

TEST(Reduction, CallsOnlyIntegerOperationsExact) {
  EXPECT_TRUE(is_exact(product, ElementType::int64));
  EXPECT_TRUE(is_exact(min_location, ElementType::long_int));
  EXPECT_FALSE(is_exact(sum, ElementType::float64));
  EXPECT_FALSE(is_exact(max, ElementType::float32));
  EXPECT_FALSE(is_exact(max_location, ElementType::double_int));
  EXPECT_FALSE(is_exact(replace, ElementType::int32));
}

/// Many bytes are all ones or all zeros, which makes many NaNs, with different payloads, and subnormals.
ByteVector awkward_bytes(Bytes size, std::mt19937& random) {
  ByteVector bytes(size);
  for (std::byte& byte : bytes) {
    const unsigned kind = random() % 6;
    byte = static_cast<std::byte>(kind < 3 ? 0xff : kind == 3 ? 0 : random());
  }
  return bytes;
}

/// The arrays start at an odd address and end with their last byte of data.
void expect_the_same_bits_on_every_path(ReduceOp operation, ElementType type, std::mt19937& random) {
  constexpr Count count = 203;
  const LayoutRef layout = predefined(type);
  const auto size = static_cast<Bytes>(1 + (count - 1) * layout->extent() + layout->true_extent());
  const ByteVector left = awkward_bytes(size, random);
  const ByteVector right = awkward_bytes(size, random);
  for (const bool into_left : {true, false}) {
    ByteVector expected = into_left ? left : right;
    for (Bytes offset = 1; offset < size; offset += static_cast<Bytes>(layout->extent())) {
      find_kernel(operation, type, InstructionSet::portable)(&left[offset], &right[offset], &expected[offset],
                                                             1);
    }
    for (InstructionSet set{}; set <= best_instruction_set(); set = InstructionSet(number(set) + 1)) {
      if (!is_supported(set)) {
        continue;
      }
      ByteVector out = into_left ? left : right;
      find_kernel(operation, type, set)(into_left ? &out[1] : &left[1], into_left ? &right[1] : &out[1],
                                        &out[1], count);
      EXPECT_TRUE(out == expected) << "operation " << int{number(operation)} << ", type " << int{number(type)}
                                   << ", instruction set " << int{number(set)};
    }
  }
}

TEST(Reduction, GivesTheSameBitsOnEveryPath) {
  std::mt19937 random(1);
  for (std::size_t type = 0; type < element_type_count; ++type) {
    for (int operation = 0; operation <= number(no_op); ++operation) {
      if (find_kernel(ReduceOp(operation), ElementType(type)) != nullptr) {
        expect_the_same_bits_on_every_path(ReduceOp(operation), ElementType(type), random);
      }
    }
  }
}

}  // namespace
}  // namespace ductile::datatype
