#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/network/cipher.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Messages over a TCP connection, under the job's secret. It never blocks: what the socket has no room for
/// waits here. Each end's first message must be short.
class SecureChannel : Pinned {
 public:
  /// `ready` is called when there may be something to receive, or the channel has failed. It must then be
  /// received from until it gives nothing. It may destroy the channel.
  SecureChannel(EventLoop& loop, os::Descriptor socket, const Secret& secret, Cipher::End end,
                Callback ready);

  void call_back(Callback ready) { ready_ = std::move(ready); }
  /// While it is not listening it does not call back for what comes.
  void set_listening(bool is_listening);
  const os::Descriptor& socket() const { return socket_; }
  bool was_greeted() const { return cipher_.is_greeted(); }

  /// It is dropped if the channel has failed.
  void send(std::vector<std::byte> message);
  bool is_flushed() const { return failure_ || (unsealed_.empty() && output_.empty()); }

  std::optional<std::string> receive();
  /// Why nothing more is going to come.
  const std::optional<std::string>& failure() const { return failure_; }
  void give_up(std::string reason);

 private:
  void flush();
  bool try_to_read();

  os::Descriptor socket_;
  Cipher cipher_;
  Callback ready_;
  std::optional<DescriptorWatch> watch_;
  /// Until the other end's greeting has come.
  std::vector<std::vector<std::byte>> unsealed_;
  std::string output_;
  Bytes written_ = 0;
  bool is_blocked_ = false;
  bool is_listening_ = true;
  int write_error_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace ductile::launcher
