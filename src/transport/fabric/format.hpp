#pragma once

// What travels between hosts, with the connected back end.
//
// An Invitation goes through the agents, so only the job's own processes learn its keys, and nobody holds a
// table of addresses. Its receiver connects with a ConnectRequest that shows one key, and is accepted with
// the other. From then on each of libfabric's messages is either a batch of frames, each a BatchHeader and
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
  /// The comparison takes the same time wherever the keys differ.
  bool matches(const ConnectionKey& other) const {
    return ((words[0] ^ other.words[0]) | (words[1] ^ other.words[1])) == 0;
  }

  std::array<std::uint64_t, 2> words{};
};

/// The sender's build_mark. Ranks of different builds refuse each other.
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
  /// The payload follows the header, in the batch.
  whole,
  /// The payload is the next message, sent straight from the program's buffer.
  bulk,
  /// `first` says how many whole and bulk frames its sender has received.
  ack,
  /// An ack that asks for an ack in return.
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
