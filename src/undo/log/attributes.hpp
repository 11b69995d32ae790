#pragma once

#include <string>

#include "undo/log/records.hpp"

namespace ductile::undo {

/// Follows a symbolic link at the path's end.
Attributes read_attributes(const std::string& path);

/// Sets the attributes that differ. Failures are ignored: what the user may not set, the user's job cannot
/// have changed.
void restore_attributes(const std::string& path, const Attributes& old);

}  // namespace ductile::undo
