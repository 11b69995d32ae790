#pragma once

#include <array>
#include <optional>
#include <vector>

#include "transport/fabric/connection.hpp"

namespace ductile::transport::fabric {

/// Receives a connection's messages and delivers their frames. One that is malformed fails the connection.
class BatchReader : Pinned {
 public:
  BatchReader(Connection& connection, SinkDirectory& sinks);

  /// Call it once the connection is open.
  void post_receives();
  /// The connection has been reset.
  void forget_receives() { posted_ = read_; }
  /// Delivers what has arrived and makes room for more. It says whether anything had.
  bool read();
  /// Whether `read` has something to do.
  bool has_work() const;

  std::uint64_t frames_received() const { return frames_received_; }
  /// How many frames the other end has said that it has received.
  std::uint64_t confirmed() const { return confirmed_; }
  /// Whether it has asked for a receipt since the last call.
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
  /// Where there is bulk it is 1, since only a batch tells where the next message belongs.
  std::size_t depth_;
  std::array<WorkRequest, Connection::most_batches> requests_;
  /// These count messages, and each uses the transfers in turn.
  std::uint64_t posted_ = 0;
  std::uint64_t read_ = 0;
  std::optional<Bulk> bulk_;
  /// For bulk that the sink has no place for.
  std::vector<std::byte> spare_;
  std::uint64_t frames_received_ = 0;
  std::uint64_t confirmed_ = 0;
  bool has_ack_request_ = false;
  bool has_malformed_frame_ = false;
};

}  // namespace ductile::transport::fabric
