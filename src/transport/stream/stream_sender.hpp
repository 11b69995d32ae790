#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "os/descriptor.hpp"
#include "os/local_socket.hpp"
#include "os/poller.hpp"
#include "transport/channel/channel.hpp"
#include "transport/stream/format.hpp"

namespace ductile::transport::stream {

/// Sends frames over a socket. It holds at most one frame that the socket has not taken yet.
class StreamSender final : public transport::FrameSender {
 public:
  /// Without a socket the destination has ended, and what is sent to it is dropped.
  StreamSender(os::Descriptor socket, Address source, ProcessId destination, os::Poller& poller,
               std::uint64_t wake_token)
      : socket_(std::move(socket)),
        destination_(destination),
        poller_(poller),
        wake_token_(wake_token),
        frame_(sizeof(StreamHello)) {
    const StreamHello hello{.source = source};
    std::memcpy(frame_.data(), &hello, sizeof hello);
    unsent_ = frame_;
    flush();
  }

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override {
    if (!is_flushed()) {
      return std::nullopt;
    }
    frame_.resize(sizeof(StreamHeader) + std::min(wanted, max_payload));
    return std::span(frame_).subspan(sizeof(StreamHeader));
  }

  void commit(const FrameHeader& header) override {
    const StreamHeader prefix{static_cast<std::uint32_t>(frame_.size() - sizeof(StreamHeader)), header.kind,
                              header.first, header.second};
    std::memcpy(frame_.data(), &prefix, sizeof prefix);
    unsent_ = frame_;
    ++frames_sent_;
    flush();
  }

  bool is_flushed() const override { return unsent_.empty(); }

  std::optional<os::Nanoseconds> request_wake() override {
    if (!is_flushed()) {
      poller_.watch(socket_, os::Poller::Interest::writable_once, wake_token_);
    }
    return std::nullopt;
  }

  /// Offers the socket what it has not taken, and says whether it took any.
  bool flush() {
    if (is_flushed()) {
      return false;
    }
    const auto [outcome, bytes] =
        socket_ ? os::send_some(socket_, unsent_) : os::IoResult{os::IoStatus::closed, 0};
    unsent_ = unsent_.subspan(outcome == os::IoStatus::closed ? unsent_.size() : bytes);
    return outcome != os::IoStatus::would_block;
  }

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
