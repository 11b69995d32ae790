#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ductile::launcher {

/// The parts between any of the separators, without the empty ones.
std::vector<std::string> split(std::string_view text, std::string_view separators);

std::string lower_case(std::string_view text);

/// Nothing unless the text is only decimal digits, and fits 32 bits.
std::optional<std::uint32_t> to_number(std::string_view text);

}  // namespace ductile::launcher
