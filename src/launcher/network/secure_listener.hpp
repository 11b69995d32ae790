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
  SecureListener(EventLoop& loop, const std::string& address, Secret secret, Admit admit);

  std::uint16_t port() const { return own_end_of(listener_).port; }

 private:
  struct Unauthenticated {
    std::unique_ptr<SecureChannel> channel;
    int seconds = 0;
  };

  void accept();
  void serve(std::list<Unauthenticated>::iterator connection);
  void tick();

  EventLoop& loop_;
  Secret secret_;
  Admit admit_;
  os::Descriptor listener_;
  DescriptorWatch watch_;
  Timer ticker_;
  std::list<Unauthenticated> unauthenticated_;
};

}  // namespace ductile::launcher
