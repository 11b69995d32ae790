#include "messaging/wait.hpp"

#include <algorithm>
#include <optional>

#include "base/current_call.hpp"
#include "messaging/spin_policy.hpp"
#include "messaging/wait_clock.hpp"
#include "os/clock.hpp"
#include "os/processor.hpp"

namespace ductile::messaging {
namespace {

/// Waking takes some 50 µs, so a wait that sleeps after this long is slowed by a few percent at most.
constexpr os::Nanoseconds time_before_sleep = 2 * os::millisecond;

[[gnu::tls_model("initial-exec")]] constinit thread_local SpinPolicy spin_policy;

[[gnu::tls_model("initial-exec")]] constinit thread_local unsigned turns_given_way = 0;

/// A thread that only polls gives way to those with work, but not for ever: they may all be pollers too.
inline bool try_progress(Endpoint& endpoint, Access::Purpose purpose) {
  constexpr unsigned turns_before_insisting = 8;
  if (endpoint.lock().is_busy() && ++turns_given_way % turns_before_insisting != 0) {
    return false;
  }
  return Access(endpoint, purpose)->progress();
}

/// MPI promises that a blocked call moves all of its rank's operations along. A lane that another thread is
/// using moves anyway, and entering it would slow that thread.
bool needs_help(Endpoint& lane, std::optional<os::Nanoseconds> now) {
  return lane.lock().is_biased_to_caller() || (now && lane.activity().is_unused(*now));
}

[[gnu::noinline]] bool help_other_lanes(Endpoint& own) {
  constexpr unsigned turns_per_help = 16;
  constexpr unsigned turns_per_look_at_the_clock = 256;
  const unsigned turn = own.activity().next_turn();
  if (turn % turns_per_help != 0) {
    return false;
  }
  const auto now = turn % turns_per_look_at_the_clock == 0 ? std::optional(os::now()) : std::nullopt;
  bool happened = false;
  for (Endpoint* lane : *own.lanes()) {
    if (lane != &own && needs_help(*lane, now)) {
      happened |= try_progress(*lane, Access::Purpose::help);
    }
  }
  return happened;
}

inline bool make_progress(Endpoints endpoints) {
  bool happened = false;
  for (Endpoint* endpoint : endpoints) {
    happened |= try_progress(*endpoint, Access::Purpose::progress);
    if (!happened && endpoint->lanes() != nullptr) {
      happened = help_other_lanes(*endpoint);
    }
  }
  return happened;
}

/// Polls several times under one Access, with few pauses, so that a frame is seen within nanoseconds.
inline bool poll_tightly(Endpoint& endpoint) {
  constexpr unsigned polls_per_visit = 16;
  constexpr unsigned polls_per_pause = 8;
  const Access access(endpoint, Access::Purpose::progress);
  for (unsigned polls = 1; polls <= polls_per_visit; ++polls) {
    if (access->progress()) {
      return true;
    }
    if (polls % polls_per_pause == 0) {
      os::relax();
    }
  }
  return false;
}

/// This and try_prepare add to a plan to sleep. They fail if something has happened, or needs doing now.
bool try_prepare_lane(Endpoint& lane, transport::SleepPlan& plan) {
  const Access access(lane, Access::Purpose::help);
  return !access->progress() && access->try_prepare(plan);
}

bool try_prepare(Endpoint& own, transport::SleepPlan& plan) {
  if (own.lanes() == nullptr) {
    return try_prepare_lane(own, plan);
  }
  const os::Nanoseconds now = os::now();
  for (Endpoint* lane : *own.lanes()) {
    if (lane != &own && !needs_help(*lane, now)) {
      // The thread that uses this lane may stop at any time, and tells nobody.
      plan.end_by(now + time_before_sleep);
    } else if (!try_prepare_lane(*lane, plan)) {
      return false;
    }
  }
  return true;
}

/// What a wait does when a turn of the loop has achieved nothing.
class Idler {
 public:
  Idler(Endpoints endpoints, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe)
      : endpoints_(endpoints), is_done_(is_done), describe_(describe) {}

  void reset() {
    spins_ = 0;
    idle_since_ = 0;
    if (++busy_turns_ == turns_of_long_transfer) [[unlikely]] {
      clock_.note_long();
    }
  }

  /// Returns whether anything happened meanwhile.
  bool idle() {
    if (spins_ >= spin_policy.spin_limit()) {
      yield_or_sleep();
    } else if (Endpoint& first = *endpoints_.front();
               endpoints_.size() == 1 && first.lock().is_biased_to_caller()) {
      spins_ += spins_per_tight_poll;
      if (poll_tightly(first)) {
        spin_policy.note_useful_spin();
        return true;
      }
    } else {
      ++spins_;
      os::relax();
    }
    return false;
  }

 private:
  static constexpr unsigned spins_per_tight_poll = 4;
  static constexpr unsigned turns_of_long_transfer = 16;

  [[gnu::noinline]] void yield_or_sleep() {
    clock_.note_long();
    const os::Nanoseconds now = os::now();
    if (idle_since_ == 0) {
      idle_since_ = now;
    }
    if (now - idle_since_ < time_before_sleep && !spin_policy.is_yielding_too_slow(now)) {
      spin_policy.yield(now, endpoints_);
    } else {
      sleep(now);
    }
  }

  void sleep(os::Nanoseconds now) {
    if (!registration_) {
      registration_.emplace(endpoints_.front()->wait_registry(), LongWait{current_call, {}, idle_since_});
    }
    transport::SleepPlan plan;
    const bool is_quiet =
        std::ranges::all_of(endpoints_, [&](Endpoint* own) { return try_prepare(*own, plan); });
    if (is_quiet && !is_done_()) {
      registration_->note_quiet(now, describe_());
      spin_policy.note_sleep(now);
      plan.sleep();
    }
  }

  Endpoints endpoints_;
  FunctionRef<bool()> is_done_;
  FunctionRef<Awaited()> describe_;
  WaitClock clock_;
  unsigned spins_ = 0;
  unsigned busy_turns_ = 0;
  os::Nanoseconds idle_since_ = 0;
  std::optional<WaitRegistry::Registration> registration_;
};

/// The calling thread's run of tests in vain.
class PollingStreak {
 public:
  void extend(Endpoint& endpoint, FunctionRef<Awaited()> describe) {
    constexpr os::Nanoseconds longest_interval = 2 * os::second;
    const os::Nanoseconds now = os::now(CLOCK_MONOTONIC_COARSE);
    if (now == last_test_) {
      return;
    }
    const os::Nanoseconds interval = now - std::exchange(last_test_, now);
    const std::uint64_t messages = endpoint.statistics().messages();
    if (std::exchange(messages_, messages) != messages || since_ == 0 || interval > longest_interval) {
      end();
      since_ = now;
      return;
    }
    registry_ = &endpoint.wait_registry();
    registry_->note_polling(
        Polling{{.call = current_call, .awaited = describe(), .since = since_, .last_quiet = now},
                interval,
                &endpoint.statistics(),
                messages});
  }

  void end() {
    since_ = 0;
    if (registry_ != nullptr) [[unlikely]] {
      std::exchange(registry_, nullptr)->note_polling(std::nullopt);
    }
  }

 private:
  os::Nanoseconds since_ = 0;
  os::Nanoseconds last_test_ = 0;
  std::uint64_t messages_ = 0;
  WaitRegistry* registry_ = nullptr;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local PollingStreak polling_streak;

}  // namespace

void wait_until(Endpoints endpoints, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe) {
  Idler idler(endpoints, is_done, describe);
  while (true) {
    const bool happened = make_progress(endpoints);
    if (is_done()) {
      return;
    }
    if (happened) {
      idler.reset();
    } else if (idler.idle()) {
      if (is_done()) {
        return;
      }
      idler.reset();
    }
  }
}

bool spin_for_frame(Endpoint& endpoint, const transport::shm::ShmReceiver& ring) noexcept {
  constexpr unsigned most_pauses = 32;
  constexpr unsigned looks_per_pause = 16;
  const WaitClock clock;
  for (unsigned pauses = std::min(most_pauses, spin_policy.spin_limit()); pauses > 0; --pauses) {
    for (unsigned look = 0; look < looks_per_pause; ++look) {
      if (ring.has_frame()) {
        spin_policy.note_useful_spin();
        return true;
      }
    }
    if (!endpoint.is_idle()) {
      break;
    }
    os::relax();
  }
  return ring.has_frame();
}

bool is_processor_shared() {
  return spin_policy.is_crowded();
}

bool test_once(Endpoints endpoints, FunctionRef<bool()> is_done) {
  const WaitClock clock;
  const bool happened = make_progress(endpoints);
  const bool done = is_done();
  if (!done && !happened) {
    spin_policy.note_idle_test(endpoints);
  }
  return done;
}

bool test_once(Endpoints endpoints, FunctionRef<bool()> is_done, FunctionRef<Awaited()> describe) {
  const bool done = test_once(endpoints, is_done);
  done || endpoints.empty() ? polling_streak.end() : polling_streak.extend(*endpoints.front(), describe);
  return done;
}

}  // namespace ductile::messaging
