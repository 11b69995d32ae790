#include "datatype/constructors.hpp"

#include <gtest/gtest.h>

#include <array>
#include <limits>

#include "base/error.hpp"
#include "datatype/cursor.hpp"
#include "datatype/external32.hpp"

namespace ductile::datatype {
namespace {

constexpr Count largest = std::numeric_limits<Count>::max();

class Constructors : public testing::Test {
 protected:
  const LayoutRef byte = predefined(ElementType::int8);
  const LayoutRef integer = predefined(ElementType::int32);
  const LayoutRef real = predefined(ElementType::float64);
};

LayoutRef two_members(const Layout& first, Displacement first_place, const Layout& second,
                      Displacement second_place) {
  StructBuilder builder;
  builder.add(1, first_place, first);
  builder.add(1, second_place, second);
  return std::move(builder).finish();
}

template <class Make>
bool overflows(Make make) {
  try {
    make();
  } catch (const Error& error) {
    return error.error_class() == ErrorClass::value_too_large;
  }
  return false;
}

TEST_F(Constructors, PadAStructToItsAlignment) {
  const LayoutRef layout = two_members(*real, 0, *byte, 8);
  EXPECT_EQ(layout->size(), 9);
  EXPECT_EQ(layout->true_extent(), 9);
  EXPECT_EQ(layout->extent(), 16);
}

TEST_F(Constructors, LetMarkersOutrankData) {
  const LayoutRef layout = two_members(*resized(*integer, -3, 9), 0, *real, 100);
  EXPECT_EQ(layout->lower_bound(), -3);
  EXPECT_EQ(layout->upper_bound(), 6);
  EXPECT_EQ(layout->true_extent(), 108);
}

TEST_F(Constructors, LayPairsOutLikeCStructs) {
  const LayoutRef short_int = predefined(ElementType::short_int);
  EXPECT_EQ(short_int->size(), 6);
  EXPECT_EQ(short_int->extent(), 8);
  EXPECT_EQ(short_int->signature().elements_in(6), 2);
  EXPECT_EQ(contiguous(3, *short_int)->element_type(), ElementType::short_int);
  const LayoutRef long_double_int = predefined(ElementType::long_double_int);
  EXPECT_EQ(long_double_int->true_extent(), 20);
  EXPECT_EQ(long_double_int->extent(), 32);
}

TEST_F(Constructors, CollapseNestedStrides) {
  const LayoutRef column = resized(*vector(4, 1, 2, *real), 0, 64);
  const Pattern pattern = contiguous(5, *column)->type_map().pattern;
  EXPECT_EQ(pattern.inner, nullptr);
  EXPECT_EQ(pattern.count, 20);
  EXPECT_EQ(pattern.stride, 16);
}

TEST_F(Constructors, FindTheStrideInAnIndexList) {
  StructBuilder builder;
  for (Count index = 0; index < 1000; ++index) {
    builder.add_indexed(1, 3 * index, *integer);
    builder.add_indexed(1, 3 * index + 1, *integer);
  }
  const Pattern pattern = std::move(builder).finish()->type_map().pattern;
  EXPECT_EQ(pattern.inner, nullptr);
  EXPECT_EQ(pattern.count, 1000);
  EXPECT_EQ(pattern.unit_size, 8);
}

TEST_F(Constructors, SeekFarIntoAHugeType) {
  constexpr Count blocks = Count{1} << 33;
  const LayoutRef layout = vector(blocks, 1, 3, *two_members(*integer, 0, *real, 8));
  EXPECT_EQ(layout->size(), 12 * blocks);
  EXPECT_EQ(layout->signature().elements_in(layout->size() - 8), 2 * blocks - 1);
  const StridedBlocks last = Cursor(*layout, layout->size() - 3).next(100);
  EXPECT_EQ(last.offset, layout->extent() - 3);
  EXPECT_EQ(last.total_size(), 3);
}

TEST_F(Constructors, ReportOverflow) {
  EXPECT_TRUE(overflows([&] { contiguous(largest / 4, *real); }));
  EXPECT_TRUE(overflows([&] { vector(2, 1, largest / 4, *real); }));
  EXPECT_TRUE(overflows([&] { hvector(largest / 2, 1, 0, *real); }));
  EXPECT_TRUE(overflows([&] { hvector(3, 1, -largest, *byte); }));
  EXPECT_TRUE(overflows([&] { resized(*byte, largest, 1); }));
  EXPECT_TRUE(overflows([&] { two_members(*byte, -largest, *byte, 5); }));
  const std::array huge{AxisSelection::range(largest / 2, 0, 1), AxisSelection::range(3, 0, 1)};
  EXPECT_TRUE(overflows([&] { array_part(huge, ArrayOrder::last_index_fastest, *byte); }));
  EXPECT_EQ(contiguous(largest, *byte)->size(), largest);
  EXPECT_EQ(vector(1, 1, largest, *real)->extent(), 8);
}

TEST_F(Constructors, NestDeeperThanAStackCould) {
  constexpr Count depth = 100'000;
  const LayoutRef other_byte = predefined(ElementType::logical8);
  LayoutRef layout = byte;
  std::vector<std::byte> memory(1, std::byte{1});
  std::vector<std::byte> expected = memory;
  for (Count level = 1; level < depth; ++level) {
    // Uneven gaps, so that no stride describes them.
    memory.resize(memory.size() + 2 + static_cast<std::size_t>(level % 5));
    memory.back() = static_cast<std::byte>(level);
    expected.push_back(memory.back());
    const auto place = static_cast<Displacement>(memory.size() - 1);
    layout = two_members(*layout, 0, level % 2 == 0 ? *byte : *other_byte, place);
  }
  std::vector<std::byte> packed(expected.size());
  layout->pack(memory.data(), 0, std::span(packed).first(1));
  layout->pack(memory.data(), 1, std::span(packed).subspan(1));
  EXPECT_TRUE(packed == expected);
  std::vector<std::byte> external(expected.size());
  pack_external32(*layout, memory.data(), external);
  EXPECT_TRUE(external == expected);
  EXPECT_EQ(layout->signature().elements_in(1), 1);
}

}  // namespace
}  // namespace ductile::datatype
