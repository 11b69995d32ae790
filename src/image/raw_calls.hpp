#pragma once

// System calls that take the kernel's own ids, which the C library's functions would translate in a restored
// process (hooks/process_ids.hpp), and some for which glibc 2.28 has no function.

#include <unistd.h>

#include <csignal>

#include "base/pinned.hpp"
#include "os/real_pid.hpp"

namespace ductile::image {

/// Takes arguments of any integer or pointer type, and returns the negated error number on failure.
template <class... Arguments>
long call_kernel(long number, Arguments... arguments) {
  return os::raw_system_call<long>(number, {(long)arguments...});
}

inline pid_t own_thread_id() {
  return static_cast<pid_t>(call_kernel(SYS_gettid));
}

inline void signal_thread(pid_t thread, int signal) {
  call_kernel(SYS_tgkill, os::real_pid(), thread, signal);
}

inline bool try_to_queue_signal(pid_t thread, const siginfo_t& information) {
  return call_kernel(SYS_rt_tgsigqueueinfo, os::real_pid(), thread, information.si_signo, &information) == 0;
}

/// Blocks all signals, also those of the C library, and so keeps the thread from being parked meanwhile.
class SignalsBlocked : Pinned {
 public:
  SignalsBlocked() { exchange_mask(); }
  ~SignalsBlocked() { exchange_mask(); }

 private:
  void exchange_mask() {
    call_kernel(SYS_rt_sigprocmask, SIG_SETMASK, &other_mask_, &other_mask_, sizeof other_mask_);
  }

  std::uint64_t other_mask_ = ~std::uint64_t{0};
};

/// Fills the buffer with `dirent64` records, and returns as `read` does.
inline ssize_t read_directory(int directory, void* buffer, std::size_t size) {
  return ::syscall(SYS_getdents64, directory, buffer, size);
}

}  // namespace ductile::image
