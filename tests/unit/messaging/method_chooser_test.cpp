#include "messaging/method_chooser.hpp"

#include <gtest/gtest.h>

#include <random>

namespace ductile::messaging {
namespace {

/// Transfers on a made-up machine, whose times vary by a fifth and are now and then interrupted.
class MethodChooserTest : public testing::Test {
 protected:
  /// What the chosen methods cost, over what the best alone would have.
  double regret(Bytes size, double direct_cost, double streamed_cost, int transfers) {
    double total = 0;
    for (int transfer = 0; transfer < transfers; ++transfer) {
      const TransferMethod method = chooser.choose(size);
      const double cost = method == TransferMethod::direct ? direct_cost : streamed_cost;
      const double noise = random() % 100 == 0 ? 50 : std::uniform_real_distribution(0.9, 1.1)(random);
      chooser.note(method, size, static_cast<os::Nanoseconds>(cost * noise * static_cast<double>(size)));
      total += cost;
    }
    return total / transfers / std::min(direct_cost, streamed_cost);
  }

  MethodChooser chooser;
  std::mt19937 random{1};
};

TEST_F(MethodChooserTest, EachSizeSoonHasItsQuickerMethod) {
  EXPECT_LT(regret(128 * kibibyte, 2, 1, 300), 1.03);
  EXPECT_LT(regret(4 * mebibyte, 1, 2, 300), 1.03);
  EXPECT_LT(regret(128 * kibibyte, 2, 1, 10000), 1.015);
}

TEST_F(MethodChooserTest, ItFollowsAChangeInEitherMethod) {
  regret(mebibyte, 2, 1, 1000);
  EXPECT_LT(regret(mebibyte, 2, 8, 1000), 1.05);
  EXPECT_LT(regret(mebibyte, 2, 1, 20000), 1.05);
}

}  // namespace
}  // namespace ductile::messaging
