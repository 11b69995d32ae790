#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/network/cipher.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Messages over a TCP connection, encrypted under the job's secret. It never blocks: what the socket has no
/// room for is queued. Each end's first message must fit Cipher::max_first_frame.
class SecureChannel : Pinned {
 public:
  /// `ready` is called when there may be something to receive, or the channel has failed. It must call
  /// `receive` until that gives nothing, and may destroy the channel.
  SecureChannel(EventLoop& loop, os::Descriptor socket, const Secret& secret, Cipher::End end,
                Callback ready);

  void set_callback(Callback ready) { ready_ = std::move(ready); }
  /// While this is false, arriving data causes no callback.
  void set_listening(bool is_listening);
  const os::Descriptor& socket() const { return socket_; }
  bool is_greeted() const { return cipher_.is_greeted(); }

  /// The message is dropped if the channel has failed.
  void send(std::vector<std::byte> message);
  bool is_flushed() const { return failure_ || (unsealed_.empty() && output_.empty()); }

  std::optional<std::string> receive();
  /// Why the channel has ended, once it has.
  const std::optional<std::string>& failure() const { return failure_; }
  void give_up(std::string reason);

 private:
  void flush();
  bool try_to_read();

  os::Descriptor socket_;
  Cipher cipher_;
  Callback ready_;
  std::optional<DescriptorWatch> watch_;
  /// Messages that wait for the peer's greeting, without which they cannot be encrypted.
  std::vector<std::vector<std::byte>> unsealed_;
  std::string output_;
  Bytes written_ = 0;
  bool is_blocked_ = false;
  bool is_listening_ = true;
  int write_error_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace ductile::launcher
