#include "image/capture/queued_signals.hpp"

#include <sys/syscall.h>
#include <unistd.h>

namespace ductile::image {

void QueuedSignals::copy(Target target) {
  const timespec no_time{};
  std::size_t count = 0;
  while (count < signals.size() &&
         ::syscall(SYS_rt_sigtimedwait, &numbers, &signals[count], &no_time, sizeof numbers) > 0) {
    ++count;
  }
  signals = signals.first(count);
  queue(target);
}

void QueuedSignals::queue(Target target) const {
  for (const siginfo_t& signal : signals) {
    if (target == Target::this_thread) {
      ::syscall(SYS_rt_tgsigqueueinfo, ::getpid(), ::gettid(), signal.si_signo, &signal);
    } else if (::syscall(SYS_rt_sigqueueinfo, ::getpid(), signal.si_signo, &signal) != 0) {
      // Only the first thread may queue one that says it came from `kill`.
      ::kill(::getpid(), signal.si_signo);
    }
  }
}

}  // namespace ductile::image
