#pragma once

// Finds out whether, and by which name, a restart can reopen a file that is open or mapped. All paths here
// end with a zero byte.

#include <sys/stat.h>

#include <string_view>

#include "image/capture_context.hpp"
#include "image/format.hpp"

namespace ductile::image {

/// A name that leads to the file which /proc lists as `listed`, or an empty one if none does. It fills in
/// `status`.
std::string_view find_name(CaptureContext& context, std::string_view listed, ino_t inode,
                           struct stat& status);

/// Whether the file that /proc lists as `listed` has been removed, and is not just out of the user's reach.
bool is_listed_as_removed(std::string_view listed);

/// Whether the user may open the file with these flags. If not, errno says why.
bool may_open(std::string_view path, int flags);

/// Whether it lies in /dev/shm, which no other host sees and a reboot empties.
bool is_named_shared_memory(std::string_view path);
MemoryObject describe_named_shared_memory(const struct stat& status, bool is_written);

}  // namespace ductile::image
