#pragma once

#include <string>

namespace ductile::launcher {

/// `ductile inspect`: prints the checkpoints, the oldest first, and then fails if none is whole. It takes no
/// lock, so a job may be writing there meanwhile.
void inspect_checkpoints(const std::string& directory, bool as_json);

}  // namespace ductile::launcher
