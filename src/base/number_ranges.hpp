#pragma once

#include <cstdint>
#include <span>
#include <string>

namespace ductile {

/// As "0-3,7", in the order given. After `most_ranges` it says how many numbers are left out.
std::string as_ranges(std::span<const std::uint32_t> numbers, std::size_t most_ranges = SIZE_MAX);

}  // namespace ductile
