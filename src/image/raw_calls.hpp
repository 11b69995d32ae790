#pragma once

// System calls for which glibc 2.28 has no function.

#include <sys/syscall.h>
#include <unistd.h>

namespace ductile::image {

inline pid_t own_thread_id() {
  return static_cast<pid_t>(::syscall(SYS_gettid));
}

inline void signal_thread(pid_t thread, int signal) {
  ::syscall(SYS_tgkill, ::getpid(), thread, signal);
}

/// Fills the buffer with `dirent64` records, and returns as `read` does.
inline ssize_t read_directory(int directory, void* buffer, std::size_t size) {
  return ::syscall(SYS_getdents64, directory, buffer, size);
}

}  // namespace ductile::image
