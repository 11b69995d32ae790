#include "messaging/progress_timer.hpp"

#include <gtest/gtest.h>

#include <deque>

namespace ductile::messaging {
namespace {

/// Timers that are each due again a millisecond after they have run.
struct Repeaters {
  struct Timer final : ProgressTimer {
    explicit Timer(Repeaters& owner) : owner(owner) {}
    void on_timer() override {
      ++runs;
      owner.timers.set(*this, owner.now + os::millisecond);
    }

    Repeaters& owner;
    int runs = 0;
  };

  explicit Repeaters(int count) {
    while (std::ssize(all) < count) {
      timers.set(all.emplace_back(*this), 0);
    }
    while (now < os::second) {
      timers.run_due(now = timers.due() + 1);
    }
  }

  std::deque<Timer> all;
  ProgressTimers timers;
  os::Nanoseconds now = 0;
};

TEST(ProgressTimers, AFewRunOnTime) {
  for (const auto& timer : Repeaters(16).all) {
    EXPECT_NEAR(timer.runs, 1000, 1);
  }
}

TEST(ProgressTimers, ACrowdTakesTurnsAtFiveHundredASecond) {
  for (const auto& timer : Repeaters(100).all) {
    EXPECT_NEAR(timer.runs, 5, 1);
  }
}

}  // namespace
}  // namespace ductile::messaging
