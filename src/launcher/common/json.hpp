#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ductile::launcher {

using Json = nlohmann::ordered_json;

/// One line, so that a series of them is JSON Lines. Names and paths need not be UTF-8.
inline std::string as_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ductile::launcher
