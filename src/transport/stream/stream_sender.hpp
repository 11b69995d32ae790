#pragma once

#include <cstdint>
#include <vector>

#include "os/descriptor.hpp"
#include "os/poller.hpp"
#include "transport/channel/channel.hpp"

namespace ductile::transport::stream {

/// Sends frames over a socket. It holds at most one frame that the socket has not taken yet.
class StreamSender final : public transport::FrameSender {
 public:
  /// Without a socket the destination has ended, and what is sent to it is dropped.
  StreamSender(os::Descriptor socket, Address source, ProcessId destination, os::Poller& poller,
               std::uint64_t wake_token);

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(const FrameHeader& header) override;
  bool is_flushed() const override { return unsent_.empty(); }
  void request_wake() override;

  /// Offers the socket what it has not taken, and says whether it took any.
  bool flush();

  ProcessId destination() const { return destination_; }
  std::uint64_t frames_sent() const { return frames_sent_; }

 private:
  os::Descriptor socket_;
  ProcessId destination_;
  os::Poller& poller_;
  std::uint64_t wake_token_;
  std::vector<std::byte> frame_;
  std::span<const std::byte> unsent_;
  std::uint64_t frames_sent_ = 0;
};

}  // namespace ductile::transport::stream
