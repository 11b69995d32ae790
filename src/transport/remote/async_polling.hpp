#pragma once

#include <sys/eventfd.h>

#include <algorithm>
#include <atomic>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"
#include "os/system_error.hpp"

namespace ductile::transport {

/// How long bytes for another host may lie unsent before the service thread polls their endpoint.
inline constexpr os::Nanoseconds async_poll_interval = 200 * os::microsecond;

/// Gets a process's channels to other hosts polled while the program computes. Each endpoint publishes when
/// it is next due, and the service thread polls those whose time has come. An endpoint that the program polls
/// keeps putting that time off.
///
/// An endpoint stores its time and then loads `next_poll_`, and the service thread does the reverse. All four
/// are sequentially consistent, so one side sees the other's store. `was_requested_` is only a hint.
class AsyncPolling : Pinned {
 public:
  AsyncPolling() : wakeup_(os::check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event counter")) {}

  /// Call it after bringing an endpoint's due time forward with a sequentially consistent store.
  void request_poll_by(os::Nanoseconds due) {
    if (!was_requested_.load(std::memory_order_relaxed)) {
      was_requested_.store(true, std::memory_order_relaxed);
    }
    if (next_poll_ > due && next_poll_.exchange(0) != 0) {
      ::eventfd_write(wakeup_.get(), 1);
    }
  }

  // For the service thread.

  /// Readable when the service thread must poll sooner than it had planned.
  const os::Descriptor& wakeup() const { return wakeup_; }
  void take_wakeup() {
    eventfd_t count = 0;
    ::eventfd_read(wakeup_.get(), &count);
    next_poll_ = 0;
  }

  /// `poll_due_endpoints` returns when the next endpoint is due.
  void poll(FunctionRef<os::Nanoseconds()> poll_due_endpoints) {
    // While requests keep coming, polling again unasked is cheaper than being woken for each.
    const os::Nanoseconds latest =
        was_requested_.exchange(false) ? os::now() + async_poll_interval : os::never;
    next_poll_ = latest;
    const os::Nanoseconds due = poll_due_endpoints();
    // `next_poll_` has changed only if an endpoint has asked for a wake-up meanwhile.
    os::Nanoseconds expected = latest;
    next_poll_.compare_exchange_strong(expected, std::min(due, latest));
  }

  os::Nanoseconds next_poll() const { return next_poll_; }

 private:
  os::Descriptor wakeup_;
  std::atomic<os::Nanoseconds> next_poll_{os::never};
  std::atomic<bool> was_requested_{false};
};

}  // namespace ductile::transport
