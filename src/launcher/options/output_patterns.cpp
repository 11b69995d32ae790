#include "launcher/options/output_patterns.hpp"

#include <fmt/core.h>

namespace ductile::launcher {
namespace {

std::string value_of(char letter, const PatternValues& values) {
  switch (letter) {
    case 'r':
      return std::to_string(ordinal_of(values.process));
    case 'R':
      return fmt::format("{:0{}}", ordinal_of(values.process), std::to_string(values.job_size).size());
    case 'h':
      return std::string(values.host);
    case 's':
      return values.stream == Stream::output ? "stdout" : "stderr";
    case 'g':
    case 'p':
      return "0";
    case '%':
      return "%";
    default:
      return {'%', letter};
  }
}

}  // namespace

std::string expand_pattern(std::string_view pattern, const PatternValues& values) {
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] == '%' && index + 1 < pattern.size()) {
      text += value_of(pattern[++index], values);
    } else {
      text += pattern[index];
    }
  }
  return text;
}

std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    pattern.append(letter == '%' ? 2 : 1, letter);
  }
  return pattern;
}

}  // namespace ductile::launcher
