#pragma once

#include <cstddef>
#include <cstdint>

namespace ductile::image {

/// XXH3, 64 bits, in half the time that SSE2 takes. It exists only on x86-64.
std::uint64_t checksum_with_avx2(const void* bytes, std::size_t size);

}  // namespace ductile::image
