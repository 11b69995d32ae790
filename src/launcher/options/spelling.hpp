#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ductile::launcher {

/// The known word that `typed` is a typo of, or else the first one that starts with `typed`.
std::optional<std::string> guess_meant_word(std::string_view typed, const std::vector<std::string>& known);

}  // namespace ductile::launcher
