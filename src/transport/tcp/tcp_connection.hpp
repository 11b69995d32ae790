#pragma once

#include <array>
#include <memory>

#include "transport/remote/backend.hpp"

namespace ductile::transport::tcp {

class TcpPort;

/// Frames in the byte stream of a nonblocking socket.
class TcpConnection final : public Connection {
 public:
  /// `first_bytes` go before all frames.
  TcpConnection(ConnectionOwner& owner, TcpPort& port, os::Descriptor socket,
                std::span<const std::byte> first_bytes = {});
  ~TcpConnection() override;

  std::optional<std::span<std::byte>> reserve(Bytes wanted) override;
  void commit(FramePrefix prefix) override;
  std::optional<Bytes> write(FramePrefix prefix, std::span<const std::byte> payload) override;
  void push() override;

  Bytes batched() const override { return filled_ - sent_; }
  bool is_using_payload() const override { return !payload_.empty(); }
  bool has_unsent() const override { return filled_ > 0 || is_using_payload(); }
  bool has_reached_host() const override { return has_sent_; }

  const os::Descriptor& socket() const { return socket_; }
  /// Delivers some of what has arrived, and says whether there was any. `inbox` is for its use meanwhile.
  bool read(std::span<std::byte> inbox);

 private:
  /// A payload up to this size is free when `write` returns.
  static constexpr Bytes largest_copied = 64 * kibibyte;
  static constexpr Bytes batch_size = largest_copied + 32 * kibibyte;

  bool has_room_for(Bytes size);
  void append(std::span<const std::byte> bytes);
  /// Returns whether the socket may have more.
  bool read_once(std::span<std::byte> inbox, bool& has_read);
  void take_piece(std::span<const std::byte> piece);
  void take_frames(std::span<const std::byte> bytes);

  TcpPort& port_;
  os::Descriptor socket_;

  /// What is to be sent is the batch from `sent_` to `filled_`, and then the payload.
  std::unique_ptr<std::array<std::byte, batch_size>> batch_;
  Bytes sent_ = 0;
  Bytes filled_ = 0;
  Bytes reserved_ = 0;
  std::span<const std::byte> payload_;
  bool has_sent_ = false;
  int send_error_ = 0;

  /// The long frame that is arriving, if any bytes of it are `missing_`.
  FramePrefix arriving_;
  Bytes missing_ = 0;
  /// Long frames come in runs, whose payloads should not pass through the inbox.
  bool expects_long_frame_ = false;
  /// The start of a prefix or of a short frame.
  Bytes leftover_size_ = 0;
  std::array<std::byte, sizeof(FramePrefix) + whole_payload_limit> leftover_;
};

}  // namespace ductile::transport::tcp
