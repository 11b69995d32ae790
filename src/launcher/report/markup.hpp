#pragma once

#include <array>
#include <cmath>
#include <string>
#include <string_view>

#include "launcher/report/history.hpp"

namespace ductile::launcher {

/// The name is also the CSS class that gives the kind its colour.
inline std::string_view name_of(Incident::Kind kind) {
  constexpr std::array names{"failure", "recovery",   "resize", "checkpoint",
                             "restart", "evacuation", "stop",   "notice"};
  return names.at(static_cast<std::size_t>(kind));
}

/// The least of 1, 2, 5, 10, 20 and so on, or of their fractions, that is not below `least`.
inline double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/// Text as the content of an element of HTML or SVG.
inline std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : text) {
    escaped += letter == '&'   ? "&amp;"
               : letter == '<' ? "&lt;"
               : letter == '>' ? "&gt;"
                               : std::string(1, letter);
  }
  return escaped;
}

}  // namespace ductile::launcher
