#include "launcher/network/secure_listener.hpp"

namespace ductile::launcher {

SecureListener::SecureListener(EventLoop& loop, const std::string& address, Secret secret, Admit admit)
    : loop_(loop),
      secret_(std::move(secret)),
      admit_(std::move(admit)),
      listener_(listen_on_tcp(address)),
      watch_(loop, listener_.get(), [this] { accept(); }),
      ticker_(loop, [this] { tick(); }) {}

void SecureListener::accept() {
  // A flood of connections pushes out the oldest. Accepting only one at each turn of the loop lets a genuine
  // peer authenticate long before it is the oldest.
  constexpr std::size_t most_unauthenticated = 256;
  os::Descriptor socket = accept_tcp(listener_);
  if (!socket) {
    return;
  }
  if (unauthenticated_.size() == most_unauthenticated) {
    unauthenticated_.pop_front();
  }
  const auto connection = unauthenticated_.emplace(unauthenticated_.end());
  connection->channel = std::make_unique<SecureChannel>(
      loop_, std::move(socket), secret_, Cipher::End::listener, [this, connection] { serve(connection); });
  if (!ticker_.running()) {
    ticker_.start(os::second);
  }
}

void SecureListener::serve(std::list<Unauthenticated>::iterator connection) {
  const std::optional<std::string> message = connection->channel->receive();
  if (message || connection->channel->failure()) {
    std::unique_ptr<SecureChannel> channel = std::move(connection->channel);
    unauthenticated_.erase(connection);
    if (message) {
      admit_(std::move(channel), *message);
    }
  }
}

void SecureListener::tick() {
  // A genuine peer may be busy for long between connecting and sending its hello.
  constexpr int timeout_in_seconds = 600;
  std::erase_if(unauthenticated_,
                [](Unauthenticated& connection) { return ++connection.seconds > timeout_in_seconds; });
  if (!unauthenticated_.empty()) {
    ticker_.start(os::second);
  }
}

}  // namespace ductile::launcher
