#include "base/copy_tuner.hpp"

#include <gtest/gtest.h>

#include <random>
#include <vector>

#include "base/copy_bytes.hpp"

namespace ductile {
namespace {

/// What the chosen methods cost over the best alone, on a made-up machine whose times vary and are
/// interrupted.
double regret(CopyTuner& tuner, std::array<float, 3> costs, bool may_stream, int copies) {
  std::mt19937 random(1);
  double total = 0;
  for (int copy = 0; copy < copies; ++copy) {
    const float cost = costs.at(number(tuner.method()));
    const float noise = random() % 200 == 0 ? 50 : std::uniform_real_distribution(0.9F, 1.1F)(random);
    tuner.is_timing() ? tuner.note_cost(cost * noise, may_stream) : tuner.note_untimed();
    total += cost;
  }
  return total / copies / *std::min_element(costs.begin(), costs.end() - (may_stream ? 0 : 1));
}

TEST(CopyTuner, FindsTheQuickestMethodAndFollowsAChange) {
  CopyTuner tuner;
  EXPECT_LT(regret(tuner, {1, 2, 0.1F}, false, 300), 1.1);
  EXPECT_LT(regret(tuner, {3, 1, 0.1F}, false, 50'000), 1.05);
  EXPECT_LT(regret(tuner, {3, 3, 1}, true, 50'000), 1.08);
  EXPECT_LT(regret(tuner, {1, 2, 2}, false, 50'000), 1.05);
}

TEST(TunedCopier, EveryMethodCopiesExactlyItsBytesAtAnyAlignment) {
  std::mt19937 random(2);
  TunedCopier copier;
  std::vector<std::byte> from(300 * kibibyte);
  std::ranges::generate(from, [&] { return static_cast<std::byte>(random() % 255 + 1); });
  for (int copy = 0; copy < 1500; ++copy) {
    const Bytes size = cache_line + random() % (copy % 101 == 0 ? 290 * kibibyte : 900);
    const std::byte* source = from.data() + random() % 128;
    const Bytes offset = random() % 128;
    std::vector<std::byte> to(offset + size + 128);
    std::vector<std::byte> expected = to;
    std::copy_n(source, size, expected.data() + offset);
    if (copy % 3 == 0) {
      copier.copy(to.data() + offset, source, size, true);
    } else {
      (copy % 3 == 1 ? copy_bytes : copy_uncached_bytes)(to.data() + offset, source, size);
    }
    ASSERT_TRUE(to == expected) << "copy " << copy;
  }
}

}  // namespace
}  // namespace ductile
