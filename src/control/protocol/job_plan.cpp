#include "control/protocol/job_plan.hpp"

#include <algorithm>
#include <cctype>

namespace ductile::control {

bool name_one_host(std::string_view first, std::string_view second) {
  if (first.size() > second.size()) {
    std::swap(first, second);
  }
  const auto lowered = [](unsigned char letter) { return std::tolower(letter); };
  const bool is_short_form = first.size() < second.size() && second[first.size()] == '.' &&
                             first.find_first_not_of("0123456789.") != std::string_view::npos;
  return (first.size() == second.size() || is_short_form) &&
         std::ranges::equal(first, second.substr(0, first.size()), {}, lowered, lowered);
}

}  // namespace ductile::control
