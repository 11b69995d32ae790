#include "undo/log/range_set.hpp"

#include <gtest/gtest.h>

#include <bitset>
#include <random>

namespace ductile::undo {
namespace {

constexpr std::uint64_t size = 64;
using Model = std::bitset<size>;

std::vector<Range> runs_of(const Model& model, Range within) {
  std::vector<Range> runs;
  for (std::uint64_t byte = within.start; byte < within.end; ++byte) {
    if (model[byte] && !runs.empty() && runs.back().end == byte) {
      ++runs.back().end;
    } else if (model[byte]) {
      runs.push_back({byte, byte + 1});
    }
  }
  return runs;
}

TEST(RangeSet, AgreesWithABitForEachByte) {
  std::mt19937 random(1);
  const auto any_range = [&](std::uint64_t longest) {
    const std::uint64_t start = random() % size;
    return Range{start, std::min(size, start + random() % longest)};
  };
  for (int trial = 0; trial < 500; ++trial) {
    RangeSet set;
    Model model;
    for (int step = 0; step < 20; ++step) {
      const Range added = any_range(8);
      set.add(added);
      for (std::uint64_t byte = added.start; byte < added.end; ++byte) {
        model.set(byte);
      }
      ASSERT_EQ(set.list(), runs_of(model, {0, size}));
      const Range asked = any_range(size);
      ASSERT_EQ(set.gaps_in(asked), runs_of(~model, asked));
      const std::vector<Range> before = runs_of(model, {0, asked.end});
      const bool touches = !before.empty() && before.back().end == asked.end;
      ASSERT_EQ(set.length_before(asked.end), touches ? before.back().size() : 0);
    }
  }
}

}  // namespace
}  // namespace ductile::undo
