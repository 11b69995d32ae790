#pragma once

// What travels on a byte stream: one StreamHello, then frames, each a StreamHeader and its payload.

#include <cstdint>

#include "base/ids.hpp"

namespace ductile::transport::stream {

inline constexpr std::uint32_t format_version = 1;
inline constexpr Bytes max_payload = 32 * kibibyte;

struct StreamHello {
  std::uint32_t version = format_version;
  Address source;
};

struct StreamHeader {
  std::uint32_t size;
  std::uint32_t kind;
  std::uint64_t first;
  std::uint64_t second;
};

}  // namespace ductile::transport::stream
