#pragma once

// Brings back files of /dev/shm. One is filled before it gets its name, so a restart that is killed leaves
// none half done.

#include <string>

#include "image/format.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

/// A descriptor that only leads to the file, or an empty one if nothing has that name.
os::Descriptor find_shared_memory(const std::string& name);

/// An empty file that `name_shared_memory` can give that name. It makes the directories that are missing.
os::Descriptor create_shared_memory_for(const std::string& name);

/// Gives the file its mode and name, unless the name is taken by a file with the same contents, and returns
/// what has the name then.
os::Descriptor name_shared_memory(const os::Descriptor& file, const Object& object, const std::string& name);

}  // namespace ductile::image
