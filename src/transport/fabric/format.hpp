#pragma once

// What travels between hosts.
//
// A Invitation goes through the agents. Its receiver connects with a ConnectRequest, and is accepted with the
// card's other key. From then on each of libfabric's messages is a batch of frames, each a BatchHeader and
// its payload, or the payload of the bulk frame with which the batch before it ended.

#include <netinet/in.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>

#include "transport/channel/channel.hpp"

namespace ductile::transport::fabric {

inline constexpr Bytes max_payload = 64 * kibibyte;
/// The largest payload has room beside the frame that announces it.
inline constexpr Bytes batch_size = max_payload + 4 * kibibyte;
inline constexpr Bytes max_bulk = mebibyte;

struct ConnectionKey {
  static ConnectionKey random();
  /// It takes the same time wherever they differ.
  bool matches(const ConnectionKey& other) const {
    return ((words[0] ^ other.words[0]) | (words[1] ^ other.words[1])) == 0;
  }

  std::array<std::uint64_t, 2> words{};
};

/// See build_mark.
using Build = std::array<char, 32>;
Build this_build();

struct Invitation {
  Build build{};
  sockaddr_in listener{};
  ConnectionKey connector_key;
  ConnectionKey listener_key;
};

struct ConnectRequest {
  Address connector;
  ConnectionKey key;
};

enum class FrameType : std::uint16_t {
  whole,
  bulk,
  /// `first` says how many whole and bulk frames its sender has received.
  ack,
  /// The same, and it asks for a receipt in return.
  ack_request,
};

struct BatchHeader {
  std::uint32_t size = 0;
  FrameType type = FrameType::whole;
  std::uint16_t kind = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  FrameHeader header() const { return {static_cast<std::uint8_t>(kind), first, second}; }
};

struct BatchFrame {
  BatchHeader prefix;
  /// Empty unless the frame is whole.
  std::span<const std::byte> payload;
};

/// Takes the first frame off a batch. There is none if the batch is malformed.
std::optional<BatchFrame> take_frame(std::span<const std::byte>& batch);

}  // namespace ductile::transport::fabric
