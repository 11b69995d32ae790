#pragma once

#include <string_view>

namespace ductile::image {

/// A lock of `flock` or F_OFD_SETLK belongs to the open file description, and one of F_SETLK to the process.
enum class LockOwner { description, process };

/// The part of a file in /proc/PID/fdinfo that lists locks. It is empty if the file lists none.
std::string_view lock_lines_of(std::string_view details);

/// Takes the locks that `lines`, from an fdinfo file, list for `owner`, without waiting. It returns 0, or -1
/// with errno at the first lock that it cannot take.
int take_locks(int descriptor, std::string_view lines, LockOwner owner);

}  // namespace ductile::image
