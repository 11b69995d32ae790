#include "messaging/spin_policy.hpp"

#include <algorithm>
#include <utility>

#include "messaging/access.hpp"
#include "os/processor.hpp"

namespace ductile::messaging {
namespace {

/// Records the time of a yield for the other waiters on this processor, and returns the previous one. A
/// thread that would have to wait for the endpoint's lock skips this.
os::Nanoseconds swap_last_yield(Endpoints endpoints, os::Nanoseconds now) {
  if (endpoints.empty() || !endpoints.front()->lock().is_biased_to_caller()) {
    return 0;
  }
  const Access access(*endpoints.front(), Access::Purpose::upkeep);
  return access->last_yield_here().exchange(now, std::memory_order_relaxed);
}

}  // namespace

void SpinPolicy::yield(os::Nanoseconds now, Endpoints endpoints) {
  // A single context switch may be due to a passing kernel thread.
  constexpr std::int64_t switches_when_crowded = 2;
  constexpr os::Nanoseconds shortest_slice = os::millisecond;
  swap_last_yield(endpoints, now);
  os::yield();
  const os::Nanoseconds back = os::now();
  if (back - now > shortest_slice && back - swap_last_yield(endpoints, back) > shortest_slice) {
    note_lost_slice(now, back);
  } else if (++yields_ % yields_per_review == 0) {
    const std::int64_t before = std::exchange(times_preempted_, os::times_preempted());
    spin_limit_ = times_preempted_ - before >= switches_when_crowded ? 0 : spins_when_alone;
  }
}

/// A yield has given away a whole time slice. Once may be chance, and changes nothing. Each time that it
/// happens again at once, the thread avoids yielding for longer.
void SpinPolicy::note_lost_slice(os::Nanoseconds start, os::Nanoseconds end) {
  constexpr os::Nanoseconds longest = 250 * os::millisecond;
  const os::Nanoseconds lost = end - start;
  const bool is_repeated = start - avoid_yielding_until_ < lost;
  avoid_yielding_for_ = is_repeated ? std::min(2 * std::max(avoid_yielding_for_, lost), longest) : 0;
  avoid_yielding_until_ = end + avoid_yielding_for_;
  if (is_repeated) {
    spin_limit_ = spins_before_sleep;
  }
}

/// Spinning before a sleep pays if the peer has another processor, and holds the peer up if it needs this
/// one. So while spinning does not pay, it is tried only now and then.
void SpinPolicy::note_sleep(os::Nanoseconds now) {
  constexpr unsigned sleeps_per_trial = 32;
  if (is_yielding_too_slow(now)) {
    spin_limit_ = ++useless_spins_ % sleeps_per_trial <= 1 ? spins_before_sleep : 0;
  }
}

void SpinPolicy::note_idle_test(Endpoints endpoints) {
  if (++idle_tests_ > spin_limit()) {
    idle_tests_ = 0;
    yield(os::now(), endpoints);
  }
}

}  // namespace ductile::messaging
