#include "transport/remote/async_polling.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "os/system_error.hpp"

namespace ductile::transport {

AsyncPolling::AsyncPolling()
    : wakeup_(os::check(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an event counter")) {}

void AsyncPolling::request_poll_by(os::Nanoseconds due) {
  if (!was_requested_.load(std::memory_order_relaxed)) {
    was_requested_.store(true, std::memory_order_relaxed);
  }
  if (next_poll_ > due && next_poll_.exchange(0) != 0) {
    ::eventfd_write(wakeup_.get(), 1);
  }
}

void AsyncPolling::take_wakeup() {
  eventfd_t count = 0;
  ::eventfd_read(wakeup_.get(), &count);
  next_poll_ = 0;
}

void AsyncPolling::poll(FunctionRef<os::Nanoseconds()> poll_due_endpoints) {
  // While requests keep coming, polling again unasked is cheaper than being woken for each.
  const os::Nanoseconds latest = was_requested_.exchange(false) ? os::now() + async_poll_interval : os::never;
  next_poll_ = latest;
  const os::Nanoseconds due = poll_due_endpoints();
  // `next_poll_` has changed only if an endpoint has asked for a wake-up meanwhile.
  os::Nanoseconds expected = latest;
  next_poll_.compare_exchange_strong(expected, std::min(due, latest));
}

}  // namespace ductile::transport
