#include "messaging/wait_clock.hpp"

#include <algorithm>

namespace ductile::messaging {
namespace {

/// A prime, so that it does not keep step with the program's loop.
constexpr std::uint32_t waits_per_sample = 31;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool is_timed_thread = false;

constinit struct {
  std::atomic<os::Nanoseconds> started{0};
  std::atomic<os::Nanoseconds> finished_waits{0};
  /// 0 unless a long wait is under way.
  std::atomic<os::Nanoseconds> waiting_since{0};
} wait_times;

}  // namespace

void WaitClock::start() {
  is_timed_thread = true;
  waits_until_sample = waits_per_sample;
  wait_times.started = os::now();
}

os::Nanoseconds WaitClock::time_since_start() {
  return os::now() - wait_times.started;
}

os::Nanoseconds WaitClock::time_waited() {
  const os::Nanoseconds finished = wait_times.finished_waits;
  const os::Nanoseconds since = wait_times.waiting_since;
  return finished + (since != 0 ? os::now() - since : 0);
}

void WaitClock::begin(Timing timing) {
  if (!is_timed_thread) {
    return;
  }
  if (timing_ != Timing::none) {
    end();
  }
  timing_ = timing;
  if (timing == Timing::sampled) {
    waits_until_sample = waits_per_sample;
    since_ = os::now(CLOCK_MONOTONIC_COARSE);
  } else {
    since_ = os::now();
    wait_times.waiting_since.store(since_, std::memory_order_relaxed);
  }
}

void WaitClock::end() {
  // A sample in which the thread was stopped must not count many times.
  constexpr os::Nanoseconds longest_tick = 10 * os::millisecond;
  os::Nanoseconds time = 0;
  if (timing_ == Timing::sampled) {
    time = waits_per_sample * std::min(os::now(CLOCK_MONOTONIC_COARSE) - since_, longest_tick);
  } else {
    time = os::now() - since_;
    wait_times.waiting_since.store(0, std::memory_order_relaxed);
  }
  wait_times.finished_waits.store(wait_times.finished_waits.load(std::memory_order_relaxed) + time,
                                  std::memory_order_release);
}

}  // namespace ductile::messaging
