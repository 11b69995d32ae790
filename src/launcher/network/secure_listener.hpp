#pragma once

#include <functional>
#include <list>
#include <memory>

#include "launcher/network/secure_channel.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {

/// Accepts TCP connections from the job's other hosts. A connection is handed on with its first message,
/// which proves that the peer knows the job's secret. Other connections are dropped, and cost little until
/// then.
class SecureListener : Pinned {
 public:
  using Admit = std::function<void(std::unique_ptr<SecureChannel>, const std::string& first_message)>;

  /// Listens on a free port. An empty address means all interfaces.
  SecureListener(EventLoop& loop, const std::string& address, Secret secret, Admit admit)
      : loop_(loop),
        secret_(std::move(secret)),
        admit_(std::move(admit)),
        listener_(listen_on_tcp(address)),
        watch_(loop, listener_.get(), [this] { accept(); }),
        ticker_(loop, [this] { tick(); }) {}

  std::uint16_t port() const { return own_end_of(listener_).port; }

 private:
  struct Unauthenticated {
    std::unique_ptr<SecureChannel> channel;
    int seconds = 0;
  };

  void accept() {
    // A flood of connections pushes out the oldest. Accepting only one at each turn of the loop lets a
    // genuine peer authenticate long before it is the oldest.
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

  void serve(std::list<Unauthenticated>::iterator connection) {
    const std::optional<std::string> message = connection->channel->receive();
    if (message || connection->channel->failure()) {
      std::unique_ptr<SecureChannel> channel = std::move(connection->channel);
      unauthenticated_.erase(connection);
      if (message) {
        admit_(std::move(channel), *message);
      }
    }
  }

  void tick() {
    // A genuine peer may be busy for long between connecting and sending its hello.
    constexpr int timeout_in_seconds = 600;
    std::erase_if(unauthenticated_,
                  [](Unauthenticated& connection) { return ++connection.seconds > timeout_in_seconds; });
    if (!unauthenticated_.empty()) {
      ticker_.start(os::second);
    }
  }

  EventLoop& loop_;
  Secret secret_;
  Admit admit_;
  os::Descriptor listener_;
  DescriptorWatch watch_;
  Timer ticker_;
  std::list<Unauthenticated> unauthenticated_;
};

}  // namespace ductile::launcher
