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
  // One at each turn of the loop, so that a true caller is heard long before it is the oldest.
  constexpr std::size_t most_strangers = 256;
  os::Descriptor socket = accept_tcp(listener_);
  if (!socket) {
    return;
  }
  if (strangers_.size() == most_strangers) {
    strangers_.pop_front();
  }
  const auto stranger = strangers_.emplace(strangers_.end());
  stranger->channel = std::make_unique<SecureChannel>(
      loop_, std::move(socket), secret_, Cipher::End::listener, [this, stranger] { serve(stranger); });
  if (!ticker_.running()) {
    ticker_.start(os::second);
  }
}

void SecureListener::serve(std::list<Stranger>::iterator stranger) {
  const std::optional<std::string> message = stranger->channel->receive();
  if (message || stranger->channel->failure()) {
    std::unique_ptr<SecureChannel> channel = std::move(stranger->channel);
    strangers_.erase(stranger);
    if (message) {
      admit_(std::move(channel), *message);
    }
  }
}

void SecureListener::tick() {
  // A true caller may be busy for long between connecting and speaking.
  constexpr int patience_in_seconds = 600;
  std::erase_if(strangers_, [](Stranger& stranger) { return ++stranger.seconds > patience_in_seconds; });
  if (!strangers_.empty()) {
    ticker_.start(os::second);
  }
}

}  // namespace ductile::launcher
