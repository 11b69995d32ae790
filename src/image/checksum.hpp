#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/function_ref.hpp"
#include "image/format.hpp"

namespace ductile::image {

/// XXH3, 64 bits.
std::uint64_t checksum(std::span<const std::byte> bytes, std::uint64_t seed = 0);

/// As StoredPage has it.
std::uint64_t checksum_of_page(const std::byte* bytes);

/// `read` gives the next bytes, and none at the end.
Digest digest_of(FunctionRef<std::span<const std::byte>()> read);

}  // namespace ductile::image
