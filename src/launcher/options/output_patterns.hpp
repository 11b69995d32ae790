#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "base/ids.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

struct PatternValues {
  ProcessId process{};
  Stream stream = Stream::output;
  std::string_view host;
  std::uint32_t job_size = 1;
};

inline std::string expand_letter(char letter, const PatternValues& values) {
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

/// Fills in a pattern for tags or file names: %r is the rank, %R the rank with zeros in front so that names
/// sort, %h the host, %s "stdout" or "stderr", %% a percent sign, and MPICH's %g and %p, the process group
/// and the proxy, are 0. Anything else stays.
inline std::string expand_pattern(std::string_view pattern, const PatternValues& values) {
  std::string text;
  for (std::size_t index = 0; index < pattern.size(); ++index) {
    if (pattern[index] == '%' && index + 1 < pattern.size()) {
      text += expand_letter(pattern[++index], values);
    } else {
      text += pattern[index];
    }
  }
  return text;
}

/// The pattern that expands to `text`.
inline std::string literal_pattern(std::string_view text) {
  std::string pattern;
  for (const char letter : text) {
    pattern.append(letter == '%' ? 2 : 1, letter);
  }
  return pattern;
}

}  // namespace ductile::launcher
