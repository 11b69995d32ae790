#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace ductile::launcher {

using Json = nlohmann::ordered_json;

/// The value on one line, so that a series of them is JSON Lines. Bytes that are not UTF-8, as in some names
/// and paths, are replaced.
inline std::string as_line(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

}  // namespace ductile::launcher
