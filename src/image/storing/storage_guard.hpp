#pragma once

#include <functional>

#include "base/ids.hpp"

namespace ductile::image {

/// Is called before so many bytes are written into a checkpoint's folder, and fails if they must not be.
using StorageGuard = std::function<void(Bytes)>;

}  // namespace ductile::image
