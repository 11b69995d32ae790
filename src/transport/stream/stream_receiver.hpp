#pragma once

#include <cstdint>
#include <vector>

#include "os/descriptor.hpp"
#include "transport/channel/channel.hpp"

namespace ductile::transport::stream {

/// Cuts what comes from a socket into frames.
class StreamReceiver {
 public:
  StreamReceiver(os::Descriptor socket, SinkDirectory& sinks);

  const os::Descriptor& socket() const { return socket_; }

  /// Reads once and delivers every frame that is whole. It returns false when the stream has ended.
  bool read();

  ProcessId source() const { return source_; }
  std::uint64_t frames_received() const { return frames_received_; }

 private:
  /// Each returns the bytes that it used, which is none if it needs more.
  Bytes take_hello(std::span<const std::byte> bytes);
  Bytes take_frame(std::span<const std::byte> bytes);

  os::Descriptor socket_;
  SinkDirectory& sinks_;
  FrameSink* sink_ = nullptr;
  ProcessId source_{};
  std::vector<std::byte> buffer_;
  Bytes filled_ = 0;
  std::uint64_t frames_received_ = 0;
};

}  // namespace ductile::transport::stream
