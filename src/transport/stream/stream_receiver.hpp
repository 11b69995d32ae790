#pragma once

#include <cstdint>
#include <cstring>
#include <vector>

#include "base/error.hpp"
#include "os/descriptor.hpp"
#include "os/local_socket.hpp"
#include "transport/channel/channel.hpp"
#include "transport/stream/format.hpp"

namespace ductile::transport::stream {

/// Cuts what comes from a socket into frames.
class StreamReceiver {
 public:
  StreamReceiver(os::Descriptor socket, SinkDirectory& sinks)
      : socket_(std::move(socket)), sinks_(sinks), buffer_(sizeof(StreamHeader) + max_payload) {}

  const os::Descriptor& socket() const { return socket_; }

  /// Reads once and delivers every frame that is whole. It returns false when the stream has ended.
  bool read() {
    const auto [outcome, bytes] = os::receive_some(socket_, std::span(buffer_).subspan(filled_));
    auto rest = std::span<const std::byte>(buffer_).first(filled_ + bytes);
    while (const Bytes used = sink_ == nullptr ? take_hello(rest) : take_frame(rest)) {
      rest = rest.subspan(used);
    }
    std::memmove(buffer_.data(), rest.data(), rest.size());
    filled_ = rest.size();
    return outcome != os::IoStatus::closed;
  }

  ProcessId source() const { return source_; }
  std::uint64_t frames_received() const { return frames_received_; }

 private:
  /// Each returns the bytes that it used, which is none if it needs more.
  Bytes take_hello(std::span<const std::byte> bytes) {
    const auto hello = read_record<StreamHello>(bytes);
    if (!hello) {
      return 0;
    }
    if (hello->version != format_version) {
      fail(ErrorClass::other, "the job mixes two releases of Ductile, with stream formats {} and {}",
           hello->version, format_version);
    }
    source_ = hello->source.process;
    sink_ = &sinks_.sink_for(hello->source);
    return sizeof(StreamHello);
  }

  Bytes take_frame(std::span<const std::byte> bytes) {
    const auto prefix = read_record<StreamHeader>(bytes);
    if (!prefix) {
      return 0;
    }
    if (prefix->size > max_payload) {
      fail(ErrorClass::intern, "a peer sent a frame of {} bytes, and the limit is {}", prefix->size,
           max_payload);
    }
    if (bytes.size() < sizeof(StreamHeader) + prefix->size) {
      return 0;
    }
    sink_->deliver({static_cast<std::uint8_t>(prefix->kind), prefix->first, prefix->second},
                   bytes.subspan(sizeof(StreamHeader), prefix->size));
    ++frames_received_;
    return sizeof(StreamHeader) + prefix->size;
  }

  os::Descriptor socket_;
  SinkDirectory& sinks_;
  FrameSink* sink_ = nullptr;
  ProcessId source_{};
  std::vector<std::byte> buffer_;
  Bytes filled_ = 0;
  std::uint64_t frames_received_ = 0;
};

}  // namespace ductile::transport::stream
