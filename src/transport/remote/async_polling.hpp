#pragma once

#include <atomic>

#include "base/function_ref.hpp"
#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"

namespace ductile::transport {

/// How long bytes for another host may lie unsent before the service thread polls their endpoint.
inline constexpr os::Nanoseconds async_poll_interval = 200 * os::microsecond;

/// Gets a process's channels to other hosts polled while the program computes. Each endpoint publishes when
/// it is next due, and the service thread polls those whose time has come. An endpoint that the program polls
/// keeps putting that time off.
class AsyncPolling : Pinned {
 public:
  AsyncPolling();

  /// Call it after bringing an endpoint's due time forward with a sequentially consistent store.
  void request_poll_by(os::Nanoseconds due);

  // For the service thread.

  /// Readable when the service thread must poll sooner than it had planned.
  const os::Descriptor& wakeup() const { return wakeup_; }
  void take_wakeup();
  /// `poll_due_endpoints` returns when the next endpoint is due.
  void poll(FunctionRef<os::Nanoseconds()> poll_due_endpoints);
  os::Nanoseconds next_poll() const { return next_poll_; }

 private:
  os::Descriptor wakeup_;
  std::atomic<os::Nanoseconds> next_poll_{os::never};
  std::atomic<bool> was_requested_{false};
};

}  // namespace ductile::transport
