#pragma once

#include <utility>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// The processes that have failed and are not replaced. Ranks hear of each twice; see Failed.
class Failures {
 public:
  explicit Failures(Outbox& out) : out_(out) {}

  /// In the order in which they were announced.
  const ProcessSet& all() const { return state_.failed; }

  void announce(const ProcessSet& processes) {
    // Long enough for ranks that share a processor to finish a collective that lacks nothing.
    constexpr os::Nanoseconds time_to_settle = 50 * os::millisecond;
    state_.failed = state_.failed.followed_by(processes);
    state_.unsettled = state_.unsettled.followed_by(processes);
    out_.tell_all(Failed{processes});
    out_.set_alarm_once(Alarm::Concern::unsettled, time_to_settle);
  }

  /// The same for those of them that have not been announced yet, if any.
  void announce_new(const ProcessSet& processes) {
    if (const ProcessSet news = processes.without(state_.failed); !news.empty()) {
      announce(news);
    }
  }

  void settle() { out_.tell_all(Failed{std::exchange(state_.unsettled, {}), true}); }

  const saved::Failures& save() const { return state_; }
  void load(const saved::Failures& saved) { state_ = saved; }

 private:
  Outbox& out_;
  saved::Failures state_;
};

}  // namespace ductile::control
