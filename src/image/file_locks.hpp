#pragma once

#include <string_view>

namespace ductile::image {

/// A lock of `flock` or F_OFD_SETLK belongs to the open file description, and one of F_SETLK to the process.
enum class LockOwner { description, process };

/// The lines of a file in /proc/PID/fdinfo from its first lock on. It is empty if there is none.
std::string_view lock_lines_of(std::string_view details);

/// Takes those of the locks that such lines list for `owner`, without waiting. It returns -1, with errno, at
/// the first that it cannot have, and else 0.
int take_locks(int descriptor, std::string_view lines, LockOwner owner);

}  // namespace ductile::image
