#include "messaging/active_message.hpp"

namespace ductile::messaging {

ActiveMessageHandler::ActiveMessageHandler(Endpoint& endpoint, ContextId context, std::span<std::byte> inbox)
    : endpoint_(endpoint) {
  allows_async_progress = true;
  next_.task = this;
  next_.envelope = active_envelope(context, any_source);
  next_.buffer = {inbox.data(), inbox.size()};
}

void ActiveMessageHandler::open() {
  is_open_ = true;
  Endpoint::begin(*this);
  listen();
}

void ActiveMessageHandler::close() {
  is_open_ = false;
  endpoint_.cancel(next_);
  retry();
}

void ActiveMessageHandler::retry() {
  if (!is_complete()) {
    endpoint_.schedule(*this);
    endpoint_.wake_if_sleeping();
  }
}

void ActiveMessageHandler::listen() {
  endpoint_.start(next_);
  if (Matcher::is_posted(next_)) {
    endpoint_.matcher().set_apart(next_);
  }
}

bool ActiveMessageHandler::advance() {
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

}  // namespace ductile::messaging
