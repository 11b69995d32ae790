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
  const ProcessSet& all() const { return failed_; }

  void announce(const ProcessSet& processes) {
    // Long enough for ranks that share a processor to finish a collective that lacks nothing.
    constexpr os::Nanoseconds time_to_settle = 50 * os::millisecond;
    failed_ = failed_.followed_by(processes);
    unsettled_ = unsettled_.followed_by(processes);
    out_.tell_all(Failed{processes});
    out_.set_alarm_once(Alarm::Concern::unsettled, time_to_settle);
  }

  void settle() { out_.tell_all(Failed{std::exchange(unsettled_, {}), true}); }

  saved::Failures save() const { return {failed_, unsettled_}; }
  void load(const saved::Failures& saved) {
    failed_ = saved.failed;
    unsettled_ = saved.unsettled;
  }

 private:
  Outbox& out_;
  ProcessSet failed_;
  ProcessSet unsettled_;
};

}  // namespace ductile::control
