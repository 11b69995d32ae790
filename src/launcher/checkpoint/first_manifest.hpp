#pragma once

#include "base/wire.hpp"
#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// Converts what follows the version in a manifest of version 1.
Manifest read_first_manifest(wire::Reader& reader);

}  // namespace ductile::launcher
