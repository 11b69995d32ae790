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
  ActiveMessageHandler(Endpoint& endpoint, ContextId context, std::span<std::byte> inbox);

  void open();
  /// Messages that have not been handled yet are dropped.
  void close();
  /// Shows the message again that `try_handle` has put off.
  void retry();

 protected:
  ~ActiveMessageHandler() = default;

  /// It runs none of the program's code. If it returns false, the message and all behind it wait for `retry`,
  /// or for the completion of an operation whose task is this handler.
  virtual bool try_handle(Rank sender, std::span<const std::byte> payload) = 0;
  /// Whether an operation whose task is this handler is under way. No message is handled meanwhile.
  virtual bool has_pending_operation() const { return false; }

 private:
  bool advance() final;
  void listen();

  Endpoint& endpoint_;
  Receive next_;
  bool is_open_ = false;
};

}  // namespace ductile::messaging
