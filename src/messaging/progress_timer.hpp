#pragma once

#include <algorithm>

#include "base/intrusive_list.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Work that is due at a time, rather than when a frame arrives. The endpoint runs it in the first progress
/// after that time, and a sleeping thread wakes for it. Asynchronous progress runs it too, so it must not run
/// the program's code. Unlinking the timer cancels it.
class ProgressTimer : public ListLink<ProgressTimer> {
 public:
  /// Called with access to the endpoint, once each time that the timer is set. It may set the timer again.
  virtual void on_timer() = 0;

 protected:
  ~ProgressTimer() = default;

 private:
  friend class ProgressTimers;

  os::Nanoseconds time_ = 0;
};

/// An endpoint's timers. Most of them nudge a peer, and a rank that waits for hundreds at once would swamp
/// the agents. So in a crowd they take turns, a few at a time.
class ProgressTimers {
 public:
  bool empty() const { return timers_.empty(); }
  /// No timer runs before this.
  os::Nanoseconds due() const { return empty() ? os::never : std::max(earliest_, paused_until_); }
  void clear() { timers_.clear(); }

  void set(ProgressTimer& timer, os::Nanoseconds time) {
    timer.time_ = time;
    earliest_ = empty() ? time : std::min(earliest_, time);
    if (!timer.is_linked()) {
      timers_.push_back(timer);
    }
  }

  void run_due(os::Nanoseconds now) {
    constexpr int crowd = 16;
    constexpr os::Nanoseconds pause_in_crowd = 32 * os::millisecond;
    if (now <= due()) {
      return;
    }
    const auto is_due = [now](const ProgressTimer& timer) { return timer.time_ < now; };
    int runs = 0;
    for (ProgressTimer* timer = nullptr; runs < crowd && (timer = timers_.find(is_due)) != nullptr; ++runs) {
      timer->unlink();
      timer->on_timer();
    }
    int count = 0;
    earliest_ = os::never;
    for (const ProgressTimer& timer : timers_) {
      earliest_ = std::min(earliest_, timer.time_);
      ++count;
    }
    paused_until_ = count > crowd ? now + pause_in_crowd * runs / crowd : 0;
  }

 private:
  IntrusiveList<ProgressTimer, ProgressTimer> timers_;
  os::Nanoseconds earliest_ = os::never;
  os::Nanoseconds paused_until_ = 0;
};

}  // namespace ductile::messaging
