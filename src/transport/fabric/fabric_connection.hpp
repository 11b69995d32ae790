#pragma once

// Each of libfabric's messages is a packet: a PacketHeader, and then frames. The packets of all peers arrive
// in one pool of receives, in any order.
//
// A long payload is not sent. Its sender registers it and sends an `offer`, and the receiver reads it by RMA
// into its place and answers `taken`. A receiver that cannot do so answers `declined`, and gets the payload
// in frames of the type `part`. No other data frame is sent meanwhile.

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "transport/fabric/packet_pool.hpp"
#include "transport/remote/backend.hpp"

namespace ductile::transport::fabric {

class FabricPort;

/// A random number that only the two ends of one call know. A packet that has no such number is dropped, and
/// that fences off earlier calls, earlier attachments and strangers where there is no connection to close.
enum class CallKey : std::uint64_t { none };

struct PacketHeader {
  CallKey key{};
  std::uint64_t sequence = 0;
};

/// Where a connection's requests go.
struct Target {
  fid_ep* endpoint = nullptr;
  fi_addr_t address = FI_ADDR_UNSPEC;
};

class FabricConnection : public Connection {
 public:
  FabricConnection(ConnectionOwner& owner, FabricPort& port, CallKey key);
  ~FabricConnection() override;

  std::optional<std::span<std::byte>> reserve(Bytes wanted) final;
  void commit(FramePrefix prefix) final;
  std::optional<Bytes> write(FramePrefix prefix, std::span<const std::byte> payload) final;
  void push() override;

  Bytes batched() const final { return filling_ != nullptr ? filling_->size : 0; }
  bool is_using_payload() const final { return !offered_.empty(); }
  bool has_unsent() const override;

  // For the port.

  CallKey key() const { return key_; }
  void on_packet(std::uint64_t sequence, std::span<const std::byte> frames);
  /// These two only take note, so they are safe while a frame is being written or delivered.
  void note_sent(int error);
  void note_read(int error);
  /// Delivers a frame that has been read.
  void finish_read();
  /// The endpoint of the read that is under way is about to be closed, and the read is to be made again.
  void restart_read();
  bool is_reading() const { return read_ != nullptr; }

 protected:
  /// Nothing is sent before `target_` has an endpoint.
  Target target_;
  /// Its endpoint is null if reading is not possible.
  virtual Target target_for_reads() = 0;
  /// Sends a packet as it is, or returns false.
  bool try_send_packet(std::span<const std::byte> bytes);

 private:
  struct Offer {
    std::uint64_t address = 0;
    std::uint64_t key = 0;
  };

  /// A long frame that is arriving.
  struct Arriving {
    FramePrefix prefix;
    Offer offer;
    Bytes missing = 0;
    enum class Stage : std::uint8_t { to_read, reading, read, declined } stage{};
    std::byte* place = nullptr;
    std::shared_ptr<const Region> region;
  };

  std::optional<std::span<std::byte>> room_for(Bytes wanted);
  bool try_append(FramePrefix prefix, std::span<const std::byte> payload);
  bool try_send();
  std::optional<Bytes> offer(FramePrefix prefix, std::span<const std::byte> payload);
  void send_parts();
  void take_frames(std::span<const std::byte> frames);
  bool try_take_private(const FramePrefix& prefix, std::span<const std::byte> payload);
  void begin_read(Arriving& frame);
  void note_error(std::int64_t error);

  FabricPort& port_;
  const CallKey key_;

  WorkRequest* filling_ = nullptr;
  Bytes reserved_ = 0;
  std::uint64_t packets_sent_ = 0;
  std::size_t in_flight_ = 0;
  /// The payload that the peer has yet to take. Without a region, it is being sent in parts.
  std::span<const std::byte> offered_;
  std::shared_ptr<const Region> offered_region_;

  std::uint64_t packets_received_ = 0;
  /// Packets that have overtaken another.
  std::map<std::uint64_t, std::vector<std::byte>> early_;
  std::optional<Arriving> arriving_;
  WorkRequest* read_ = nullptr;
  std::optional<FrameType> answer_due_;
};

}  // namespace ductile::transport::fabric
