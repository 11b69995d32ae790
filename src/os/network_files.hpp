#pragma once

// What differs when other hosts use a file system too.

#include <cstdint>
#include <string>

#include "os/descriptor.hpp"

namespace ductile::os {

/// Whom a file's locks keep out. A lock call may succeed and yet hold on one host only.
enum class LockReach : std::uint8_t { nobody, own_host, all_hosts };

/// It goes by a trial call and by the options of the mount.
LockReach find_lock_reach(const Descriptor& file);

/// NFS caches for up to a minute what a name leads to, or that there is no such name. After this, a look-up
/// of the path sees what other hosts have done.
void refresh_names_of(const std::string& path);

}  // namespace ductile::os
