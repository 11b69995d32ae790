#pragma once

#include <optional>
#include <string>

namespace ductile::undo {

/// Why the program could change files without the hook seeing it, as UnseenProgram::cause. `path` is its
/// name, and `route` any path that leads to it.
std::optional<std::string> find_obstacle_to_hook(const std::string& path, const std::string& route);

/// glibc's dynamic loader brings the audit module into the program that it is given, which is what counts.
bool is_loader(const std::string& path);

}  // namespace ductile::undo
