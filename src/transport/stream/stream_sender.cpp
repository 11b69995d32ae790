#include "transport/stream/stream_sender.hpp"

#include <algorithm>
#include <cstring>

#include "os/local_socket.hpp"
#include "transport/stream/format.hpp"

namespace ductile::transport::stream {

StreamSender::StreamSender(os::Descriptor socket, Address source, ProcessId destination, os::Poller& poller,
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

std::optional<std::span<std::byte>> StreamSender::reserve(Bytes wanted) {
  if (!is_flushed()) {
    return std::nullopt;
  }
  frame_.resize(sizeof(StreamHeader) + std::min(wanted, max_payload));
  return std::span(frame_).subspan(sizeof(StreamHeader));
}

void StreamSender::commit(const FrameHeader& header) {
  const StreamHeader prefix{static_cast<std::uint32_t>(frame_.size() - sizeof(StreamHeader)), header.kind,
                            header.first, header.second};
  std::memcpy(frame_.data(), &prefix, sizeof prefix);
  unsent_ = frame_;
  ++frames_sent_;
  flush();
}

void StreamSender::request_wake() {
  if (!is_flushed()) {
    poller_.watch(socket_, os::Poller::Interest::writable_once, wake_token_);
  }
}

bool StreamSender::flush() {
  if (is_flushed()) {
    return false;
  }
  const auto [outcome, bytes] =
      socket_ ? os::send_some(socket_, unsent_) : os::IoResult{os::IoStatus::closed, 0};
  unsent_ = unsent_.subspan(outcome == os::IoStatus::closed ? unsent_.size() : bytes);
  return outcome != os::IoStatus::would_block;
}

}  // namespace ductile::transport::stream
