#include "launcher/loop/packet_channel.hpp"

#include <algorithm>
#include <utility>

namespace ductile::launcher {

PacketChannel::PacketChannel(EventLoop& loop, os::Descriptor socket, Callback ready)
    : socket_(std::move(socket)),
      peer_(os::peer_pid(socket_)),
      watch_(loop, socket_.get(), [this, ready = std::move(ready)] {
        flush();
        ready();
      }) {}

void PacketChannel::send(std::vector<std::byte> bytes, Enclosure enclosed) {
  waiting_.push_back({std::move(bytes), std::move(enclosed)});
  if (!blocked_) {
    flush();
  }
}

PacketChannel::Enclosure PacketChannel::share(os::Descriptor descriptor) {
  return descriptor ? std::make_shared<os::Descriptor>(std::move(descriptor)) : nullptr;
}

bool PacketChannel::receive_all(FunctionRef<bool(os::Packet&)> handle) {
  os::Packet packet;
  os::IoStatus transfer = receive(packet);
  while (transfer == os::IoStatus::done && handle(packet)) {
    transfer = receive(packet);
  }
  return transfer == os::IoStatus::would_block;
}

void PacketChannel::send_unless_waiting(std::vector<std::byte> bytes) {
  if (std::none_of(waiting_.begin(), waiting_.end(),
                   [&](const Outgoing& old) { return old.bytes == bytes; })) {
    send(std::move(bytes));
  }
}

void PacketChannel::flush() {
  while (!waiting_.empty() && os::send_packet(socket_, waiting_.front().bytes,
                                              waiting_.front().enclosed.get()) != os::IoStatus::would_block) {
    waiting_.pop_front();
  }
  if (blocked_ == waiting_.empty()) {
    blocked_ = !blocked_;
    watch_.wait_for(true, blocked_);
  }
}

}  // namespace ductile::launcher
