#include "os/file_size_signal.hpp"

#include <pthread.h>

#include <cerrno>

namespace ductile::os {
namespace {

sigset_t only_file_size_signal() {
  sigset_t signals;
  ::sigemptyset(&signals);
  ::sigaddset(&signals, SIGXFSZ);
  return signals;
}

}  // namespace

void survive_file_size_signal() {
  // Unlike SIG_IGN or a mask, a handler does not outlast exec.
  if (::signal(SIGXFSZ, [](int) {}) == SIG_IGN) {
    ::signal(SIGXFSZ, SIG_IGN);
  }
}

FileSizeSignalGuard::FileSizeSignalGuard() {
  const sigset_t signals = only_file_size_signal();
  ::pthread_sigmask(SIG_BLOCK, &signals, &previous_mask_);
}

FileSizeSignalGuard::~FileSizeSignalGuard() {
  const int error = errno;
  if (error == EFBIG) {
    const sigset_t signals = only_file_size_signal();
    const timespec no_wait{};
    ::sigtimedwait(&signals, nullptr, &no_wait);
  }
  ::pthread_sigmask(SIG_SETMASK, &previous_mask_, nullptr);
  errno = error;
}

}  // namespace ductile::os
