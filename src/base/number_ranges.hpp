#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>

namespace ductile {

/// As "0-3,7", in the order given. After `most_ranges` it says how many numbers are left out.
inline std::string as_ranges(std::span<const std::uint32_t> numbers, std::size_t most_ranges = SIZE_MAX) {
  std::string text;
  for (std::size_t first = 0, ranges = 0; first < numbers.size(); ++ranges) {
    if (ranges == most_ranges) {
      return fmt::format("{} and {} more", text, numbers.size() - first);
    }
    std::size_t last = first;
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1) {
      ++last;
    }
    text += fmt::format("{}{}", text.empty() ? "" : ",", numbers[first]);
    text += last > first ? fmt::format("-{}", numbers[last]) : "";
    first = last + 1;
  }
  return text;
}

}  // namespace ductile
