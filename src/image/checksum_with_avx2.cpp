// This file is compiled for AVX2, so it includes no inline function that the linker could give to others.

#if defined(__x86_64__)

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "image/checksum_with_avx2.hpp"

namespace ductile::image {

std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size) {
  return XXH3_64bits(bytes, size);
}

}  // namespace ductile::image

#endif
