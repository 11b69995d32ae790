#pragma once

#include <array>
#include <deque>
#include <memory>
#include <vector>

#include "transport/fabric/domain.hpp"

namespace ductile::transport::fabric {

class FabricConnection;

/// One posted send, receive or read. A completion may name it after its connection has gone, so it lasts as
/// long as the domain is read.
struct WorkRequest {
  enum class Purpose : std::uint8_t { send, receive, read };

  /// Scratch space for the provider. It comes first, so that its address is the request's.
  fi_context2 context{};
  Purpose purpose{};
  /// Null for a receive, for a packet that is free, and once the connection has gone.
  FabricConnection* connection = nullptr;
  /// The packet's memory, and how much of it is filled.
  std::span<std::byte> room;
  void* descriptor = nullptr;
  Bytes size = 0;
};

/// The registered packets that all of a port's connections share.
class PacketPool : Pinned {
 public:
  static constexpr Bytes largest_packet = 16 * kibibyte;

  explicit PacketPool(Domain& domain)
      : domain_(domain), packet_size_(std::min(largest_packet, domain.info().ep_attr->max_msg_size)) {}

  Bytes packet_size() const { return packet_size_; }
  /// It grows the pool if need be, and fails if that is not possible.
  WorkRequest& take(WorkRequest::Purpose purpose, fid_ep* endpoint);
  bool has_free_packet() const { return !free_.empty(); }
  void give_back(WorkRequest& packet) {
    packet.connection = nullptr;
    free_.push_back(&packet);
  }

  std::deque<WorkRequest>& all() { return packets_; }
  void close_regions() { regions_.clear(); }

 private:
  static constexpr std::size_t packets_per_slab = 32;
  struct alignas(4096) Slab : std::array<std::byte, packets_per_slab * largest_packet> {};

  Domain& domain_;
  Bytes packet_size_;
  std::vector<std::unique_ptr<Slab>> slabs_;
  std::vector<Region> regions_;
  std::deque<WorkRequest> packets_;
  std::vector<WorkRequest*> free_;
};

}  // namespace ductile::transport::fabric
