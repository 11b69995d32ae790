#include "image/checksum.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "image/checksum_with_avx2.hpp"

namespace ductile::image {

std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

std::uint64_t checksum_of_page(const std::byte* bytes) {
#if defined(__x86_64__)
  const std::uint64_t sum =
      __builtin_cpu_supports("avx2") ? checksum_with_avx2(bytes, page) : XXH3_64bits(bytes, page);
#else
  const std::uint64_t sum = XXH3_64bits(bytes, page);
#endif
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
