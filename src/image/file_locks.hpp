#pragma once

#include <fcntl.h>
#include <sys/file.h>

#include <string_view>

#include "image/text_scanner.hpp"

namespace ductile::image {

/// A lock of `flock` or F_OFD_SETLK belongs to the open file description, and one of F_SETLK to the process.
enum class LockOwner { description, process };

/// The part of a file in /proc/PID/fdinfo that lists locks. It is empty if the file lists none.
inline std::string_view lock_lines_of(std::string_view details) {
  return details.substr(std::min(details.find("lock:"), details.size()));
}

/// Takes the locks that `lines`, from an fdinfo file, list for `owner`, without waiting. It returns 0, or -1
/// with errno at the first lock that it cannot take.
/// Each lock reads like "lock: 1: POSIX ADVISORY WRITE 4711 fe:00:123 0 EOF".
inline int take_locks(int descriptor, std::string_view lines, LockOwner owner) {
  for (TextScanner words(lines); words.find("lock:");) {
    const std::string_view type = words.skip_words(1).word();
    const bool is_exclusive = words.skip_words(1).word() == "WRITE";
    const auto first = static_cast<off_t>(words.skip_words(2).number());
    const std::string_view last = words.word();
    struct flock range {
      .l_type = static_cast<short>(is_exclusive ? F_WRLCK : F_RDLCK), .l_whence = SEEK_SET, .l_start = first,
      .l_len = last == "EOF" ? 0 : static_cast<off_t>(TextScanner(last).number()) - first + 1
    };
    int result = 0;
    if (owner == LockOwner::process) {
      result = type == "POSIX" ? ::fcntl(descriptor, F_SETLK, &range) : 0;
    } else if (type == "FLOCK") {
      result = ::flock(descriptor, (is_exclusive ? LOCK_EX : LOCK_SH) | LOCK_NB);
    } else if (type == "OFDLCK") {
      result = ::fcntl(descriptor, F_OFD_SETLK, &range);
    }
    if (result != 0) {
      return -1;
    }
  }
  return 0;
}

}  // namespace ductile::image
