#pragma once

#include <functional>
#include <list>
#include <memory>

#include "launcher/network/secure_channel.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {

/// Listens for the job's other hosts. A connection is handed on with its first message, which has proved that
/// it knows the secret. Any other is dropped, and costs little while it lasts.
class SecureListener : Pinned {
 public:
  using Admit = std::function<void(std::unique_ptr<SecureChannel>, const std::string& first_message)>;

  /// An empty address is any.
  SecureListener(EventLoop& loop, const std::string& address, Secret secret, Admit admit);

  std::uint16_t port() const { return own_end_of(listener_).port; }

 private:
  struct Stranger {
    std::unique_ptr<SecureChannel> channel;
    int seconds = 0;
  };

  void accept();
  void serve(std::list<Stranger>::iterator stranger);
  void tick();

  EventLoop& loop_;
  Secret secret_;
  Admit admit_;
  os::Descriptor listener_;
  DescriptorWatch watch_;
  Timer ticker_;
  std::list<Stranger> strangers_;
};

}  // namespace ductile::launcher
