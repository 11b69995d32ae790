#pragma once

// Restores files in /dev/shm. Each is filled before it gets its name, so a restart that is killed leaves no
// partial file.

#include <string>

#include "image/format.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

/// An O_PATH descriptor of the file, or an empty descriptor if no file has that name.
os::Descriptor find_shared_memory(const std::string& name);

/// An empty file that `name_shared_memory` can give that name. It makes the directories that are missing.
os::Descriptor create_shared_memory_for(const std::string& name);

/// Gives the file its mode and name, and returns a descriptor of the named file. If a file with the same
/// contents has the name already, that one is used. If a different file has it, this fails.
os::Descriptor name_shared_memory(const os::Descriptor& file, const MemoryObject& object,
                                  const std::string& name);

}  // namespace ductile::image
