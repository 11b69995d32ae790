#pragma once

// What travels between hosts, on any network.
//
// An Invitation goes through the agents, so only the job's own processes learn its keys, and nobody holds a
// table of addresses. Its receiver calls the inviter:
//
//   caller                       callee
//   Greeting, with the entry key   ->
//                                  <-  welcome, with the proof key
//   hello, with the caller's Card  ->
//
// Frames then go both ways, each a FramePrefix and its payload. To part, each end sends `bye`, answers the
// other's with `bye_ack`, and hangs up when it has got that answer. Either may call again later.

#include <array>
#include <cstdint>
#include <span>

#include "os/random.hpp"
#include "transport/channel/channel.hpp"

namespace ductile::transport {

struct Key {
  static Key random() { return {{os::random_number(), os::random_number()}}; }
  /// The comparison takes the same time wherever the keys differ.
  bool matches(const Key& other) const {
    return ((words[0] ^ other.words[0]) | (words[1] ^ other.words[1])) == 0;
  }

  std::array<std::uint64_t, 2> words{};
};

/// Where a Port is reached, in its network's own terms.
struct PortAddress {
  std::array<std::byte, 120> bytes{};
  std::uint64_t size = 0;
};

/// Equal for the ports that can call each other.
enum class NetworkId : std::uint64_t {};

/// All that one peer needs to call an endpoint.
struct Card {
  NetworkId network{};
  PortAddress address;
  /// The caller shows the first, and the callee answers with the second.
  Key entry;
  Key proof;
};

/// The sender's build_mark. Ranks of different builds refuse each other.
using Build = std::array<char, 32>;
Build this_build();

struct Invitation {
  Build build{};
  Card card;
  /// How many calls the inviter has made to this peer. It has hung up all of them.
  std::uint64_t calls = 0;
};

struct Greeting {
  Address caller;
  Key entry;
  /// Counts the caller's calls to this peer, from 1.
  std::uint64_t call = 0;
};

enum class FrameType : std::uint8_t {
  /// A frame of the layer above.
  data,
  /// In these, `first` says how many data frames the sender has received, and `second` how many calls it has
  /// made.
  welcome,
  hello,
  ack,
  ack_request,
  bye,
  bye_ack,
  /// From here on, the types are a Connection's own.
  first_private,
};

struct FramePrefix {
  std::uint32_t size = 0;
  FrameType type = FrameType::data;
  std::uint8_t kind = 0;
  std::uint16_t unused = 0;
  std::uint64_t first = 0;
  std::uint64_t second = 0;

  FrameHeader header() const { return {kind, first, second}; }
};

constexpr FramePrefix prefix_of(const FrameHeader& header) {
  return {.kind = header.kind, .first = header.first, .second = header.second};
}

template <class Record>
std::span<const std::byte> bytes_of(const Record& record) {
  return std::as_bytes(std::span(&record, 1));
}

}  // namespace ductile::transport
