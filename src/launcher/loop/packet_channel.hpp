#pragma once

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>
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
  static Enclosure share(os::Descriptor descriptor) {
    return descriptor ? std::make_shared<os::Descriptor>(std::move(descriptor)) : nullptr;
  }

  /// `ready` is called when there may be something to receive. It may destroy the channel.
  PacketChannel(EventLoop& loop, os::Descriptor socket, Callback ready)
      : socket_(std::move(socket)),
        peer_(os::peer_pid(socket_)),
        watch_(loop, socket_.get(), [this, ready = std::move(ready)] {
          flush();
          ready();
        }) {}

  pid_t peer() const { return peer_; }
  const os::Descriptor& socket() const { return socket_; }
  os::IoStatus receive(os::Packet& packet) { return os::receive_packet(socket_, packet); }

  /// Passes each packet that has arrived to `handle`. Returns false if the connection has ended, or if
  /// `handle` has returned false.
  bool receive_all(FunctionRef<bool(os::Packet&)> handle) {
    os::Packet packet;
    os::IoStatus transfer = receive(packet);
    while (transfer == os::IoStatus::done && handle(packet)) {
      transfer = receive(packet);
    }
    return transfer == os::IoStatus::would_block;
  }

  /// What is sent to a peer that has gone is dropped. `receive` reports its end.
  void send(std::vector<std::byte> bytes, Enclosure enclosed = nullptr) {
    waiting_.push_back({std::move(bytes), std::move(enclosed)});
    if (!blocked_) {
      flush();
    }
  }

  /// For a message that means the same however often it comes: at most one copy is queued.
  void send_unless_waiting(std::vector<std::byte> bytes) {
    if (std::none_of(waiting_.begin(), waiting_.end(),
                     [&](const Outgoing& old) { return old.bytes == bytes; })) {
      send(std::move(bytes));
    }
  }

  /// Sends what the socket has room for. Returns whether that was all.
  bool flush() {
    while (!waiting_.empty() &&
           os::send_packet(socket_, waiting_.front().bytes, waiting_.front().enclosed.get()) !=
               os::IoStatus::would_block) {
      waiting_.pop_front();
    }
    if (blocked_ == waiting_.empty()) {
      blocked_ = !blocked_;
      watch_.wait_for(true, blocked_);
    }
    return !blocked_;
  }

 private:
  struct Outgoing {
    std::vector<std::byte> bytes;
    Enclosure enclosed;
  };

  os::Descriptor socket_;
  pid_t peer_;
  std::deque<Outgoing> waiting_;
  bool blocked_ = false;
  DescriptorWatch watch_;
};

}  // namespace ductile::launcher
