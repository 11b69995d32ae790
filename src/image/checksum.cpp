#include "image/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace ductile::image {

std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_of_page(const std::byte* bytes) {
  const std::uint64_t sum = XXH3_64bits(bytes, page);
  return sum != 0 ? sum : 1;
}

Digest digest_of(FunctionRef<std::span<const std::byte>()> read) {
  XXH3_state_t state{};
  XXH3_128bits_reset(&state);
  for (std::span<const std::byte> bytes = read(); !bytes.empty(); bytes = read()) {
    XXH3_128bits_update(&state, bytes.data(), bytes.size());
  }
  const XXH128_hash_t sum = XXH3_128bits_digest(&state);
  return {sum.high64, sum.low64};
}

}  // namespace ductile::image
