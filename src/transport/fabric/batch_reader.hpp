#pragma once

#include <array>
#include <optional>
#include <vector>

#include "transport/fabric/connection.hpp"

namespace ductile::transport::fabric {

/// Receives a connection's messages and delivers their frames. A malformed frame fails the connection.
class BatchReader : Pinned {
 public:
  BatchReader(Connection& connection, SinkDirectory& sinks);

  /// Call it once the connection is open.
  void post_receives();
  /// The connection has been reset.
  void forget_receives() { posted_ = read_; }
  /// Delivers what has arrived and posts receives for more. It returns whether anything had arrived.
  bool read();
  /// Whether `read` has something to do.
  bool has_work() const;

  std::uint64_t frames_received() const { return frames_received_; }
  /// How many frames the other end has said that it has received.
  std::uint64_t confirmed() const { return confirmed_; }
  /// Whether the other end has asked for an ack since the last call.
  bool take_ack_request() { return std::exchange(has_ack_request_, false); }
  /// Whether a frame is lost if the connection ends now.
  bool is_within_frame() const { return bulk_.has_value() || has_malformed_frame_; }

 private:
  struct Bulk {
    FrameHeader header;
    std::span<std::byte> place;
  };

  FrameSink& sink();
  void read_batch(std::span<const std::byte> batch);
  void begin_bulk(const BatchHeader& prefix);
  void end_bulk(Bytes size);
  void refuse();

  Connection& connection_;
  SinkDirectory& sinks_;
  FrameSink* sink_ = nullptr;
  /// How many receives are posted at once. It is 1 where there may be bulk frames, since only a batch tells
  /// where the next message belongs.
  std::size_t depth_;
  std::array<WorkRequest, Connection::most_batches> requests_;
  /// These count messages. Message n uses request n modulo the depth.
  std::uint64_t posted_ = 0;
  std::uint64_t read_ = 0;
  std::optional<Bulk> bulk_;
  /// Takes a bulk payload for which the sink has no place.
  std::vector<std::byte> spare_;
  std::uint64_t frames_received_ = 0;
  std::uint64_t confirmed_ = 0;
  bool has_ack_request_ = false;
  bool has_malformed_frame_ = false;
};

}  // namespace ductile::transport::fabric
