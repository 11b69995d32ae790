#pragma once

#include <string>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// Whether the program could change files without the hook seeing it. `path` is its name, and `route` any
/// path that leads to it.
bool escapes_hook(const std::string& path, const std::string& route);

/// glibc's dynamic loader brings the audit module into the program that it is given, which is what counts.
bool is_loader(const std::string& path);

}  // namespace ductile::undo
