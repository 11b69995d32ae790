#pragma once

// An active message runs a handler at its destination, and needs no receive of the program's. It is sent like
// any other message, with `active_envelope`. So it has the same flow control and failures, and those of one
// sender keep their order. One that comes before its handler is open, or while that is busy, waits in the
// unexpected queue. The program must not receive with `any_tag` in the same context.

#include <span>

#include "messaging/endpoint.hpp"

namespace ductile::messaging {

constexpr Envelope active_envelope(ContextId context, Rank sender) {
  return {context, sender, active_tag};
}

/// Handles the active messages of one context, within whichever call makes progress or on the service thread.
/// Its callers have access to the endpoint. It may be destroyed while it is complete, which it is before
/// `open` and soon after `close`, or once the endpoint has failed. It closes by itself if its context fails.
class ActiveMessageHandler : public Task {
 public:
  /// Each message is gathered in `inbox`, which must hold the longest.
  ActiveMessageHandler(Endpoint& endpoint, ContextId context, std::span<std::byte> inbox)
      : endpoint_(endpoint) {
    allows_async_progress = true;
    next_.task = this;
    next_.envelope = active_envelope(context, any_source);
    next_.buffer = {inbox.data(), inbox.size()};
  }

  void open() {
    is_open_ = true;
    Endpoint::begin(*this);
    listen();
  }

  /// Messages that have not been handled yet are dropped.
  void close() {
    is_open_ = false;
    endpoint_.cancel(next_);
    retry();
  }

  /// Shows the message again that `try_handle` has put off.
  void retry() {
    if (!is_complete()) {
      endpoint_.schedule(*this);
      endpoint_.wake_if_sleeping();
    }
  }

 protected:
  ~ActiveMessageHandler() = default;

  /// It runs none of the program's code. If it returns false, the message and all behind it wait for `retry`,
  /// or for the completion of an operation whose task is this handler.
  virtual bool try_handle(Rank sender, std::span<const std::byte> payload) = 0;
  /// Whether an operation whose task is this handler is under way. No message is handled meanwhile.
  virtual bool has_pending_operation() const { return false; }

 private:
  bool advance() final {
    while (next_.is_complete() && !has_pending_operation()) {
      if (!is_open_ || endpoint_.contexts().failure_cause_of(next_.envelope) != FailureCause::none) {
        return true;
      }
      if (next_.is_truncated()) {
        fail(ErrorClass::intern, "an active message of {} bytes is too long for its handler",
             next_.message_size());
      }
      // The rest of a message is lost if its sender fails half-way.
      if (next_.failure_cause() == FailureCause::none &&
          !try_handle(next_.matched().source, {next_.buffer.data(), next_.message_size()})) {
        break;
      }
      listen();
    }
    return false;
  }

  void listen() {
    endpoint_.start(next_);
    if (Matcher::is_posted(next_)) {
      endpoint_.matcher().set_apart(next_);
    }
  }

  Endpoint& endpoint_;
  Receive next_;
  bool is_open_ = false;
};

}  // namespace ductile::messaging
