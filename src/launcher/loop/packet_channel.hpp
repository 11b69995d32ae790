#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "base/function_ref.hpp"
#include "launcher/loop/event_loop.hpp"
#include "os/local_socket.hpp"

namespace ductile::launcher {

/// A local packet connection that never blocks. Packets that the socket has no room for are queued.
class PacketChannel : Pinned {
 public:
  /// A descriptor that travels with a packet. It is shared, since one file may be queued for many peers.
  using Enclosure = std::shared_ptr<const os::Descriptor>;

  /// Null for an empty descriptor.
  static Enclosure share(os::Descriptor descriptor);

  /// `ready` is called when there may be something to receive. It may destroy the channel.
  PacketChannel(EventLoop& loop, os::Descriptor socket, Callback ready);

  pid_t peer() const { return peer_; }
  const os::Descriptor& socket() const { return socket_; }
  os::IoStatus receive(os::Packet& packet) { return os::receive_packet(socket_, packet); }
  /// Passes each packet that has arrived to `handle`. Returns false if the connection has ended, or if
  /// `handle` has returned false.
  bool receive_all(FunctionRef<bool(os::Packet&)> handle);

  /// What is sent to a peer that has gone is dropped. `receive` reports its end.
  void send(std::vector<std::byte> bytes, Enclosure enclosed = nullptr);
  /// For a message that means the same however often it comes: at most one copy is queued.
  void send_unless_waiting(std::vector<std::byte> bytes);

 private:
  struct Outgoing {
    std::vector<std::byte> bytes;
    Enclosure enclosed;
  };

  void flush();

  os::Descriptor socket_;
  pid_t peer_;
  std::deque<Outgoing> waiting_;
  bool blocked_ = false;
  DescriptorWatch watch_;
};

}  // namespace ductile::launcher
