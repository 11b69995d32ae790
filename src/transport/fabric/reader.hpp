#pragma once

#include <array>
#include <optional>
#include <vector>

#include "transport/fabric/connection.hpp"

namespace ductile::transport::fabric {

/// Receives a connection's messages and delivers their frames. One that is malformed fails the connection.
class Reader : Pinned {
 public:
  Reader(Connection& connection, Inbox& inbox);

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
  bool take_query() { return std::exchange(has_query_, false); }
  /// Whether a frame is lost if the connection ends now.
  bool is_within_frame() const { return bulk_.has_value() || has_met_garbage_; }

 private:
  struct Bulk {
    Header header;
    std::span<std::byte> place;
  };

  Sink& sink();
  void read_batch(std::span<const std::byte> batch);
  void begin_bulk(const Prefix& prefix);
  void end_bulk(Bytes size);
  void refuse();

  Connection& connection_;
  Inbox& inbox_;
  Sink* sink_ = nullptr;
  /// Where there is bulk it is 1, since only a batch tells where the next message belongs.
  std::size_t depth_;
  std::array<Transfer, Connection::most_batches> transfers_;
  /// These count messages, and each uses the transfers in turn.
  std::uint64_t posted_ = 0;
  std::uint64_t read_ = 0;
  std::optional<Bulk> bulk_;
  /// For bulk that the sink has no place for.
  std::vector<std::byte> spare_;
  std::uint64_t frames_received_ = 0;
  std::uint64_t confirmed_ = 0;
  bool has_query_ = false;
  bool has_met_garbage_ = false;
};

}  // namespace ductile::transport::fabric
