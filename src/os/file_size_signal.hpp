#pragma once

// A write beyond `ulimit -f` raises SIGXFSZ, which kills by default. These make it fail with EFBIG instead.

#include <csignal>

#include "base/pinned.hpp"

namespace ductile::os {

/// For Ductile's commands. The programs that they run get the signal as if nothing had been done.
void survive_file_size_signal();

/// For the library, which must leave the program's signal handlers alone. While the guard lives, the calling
/// thread's writes raise no SIGXFSZ. Destroy it while errno is still that of the write. It keeps errno, and
/// allocates nothing.
class FileSizeSignalGuard : Pinned {
 public:
  FileSizeSignalGuard();
  ~FileSizeSignalGuard();

 private:
  sigset_t previous_mask_{};
};

}  // namespace ductile::os
