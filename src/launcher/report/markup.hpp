#pragma once

#include <array>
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
