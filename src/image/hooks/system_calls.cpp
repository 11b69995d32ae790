#include "image/hooks/system_calls.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdarg>

#include "image/hooks/clocks.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/resumed_waits.hpp"
#include "image/hooks/sleeps.hpp"
#include "image/hooks/timers.hpp"
#include "image/hooks/write_tracking.hpp"
#include "os/futex.hpp"
#include "os/real_pid.hpp"

namespace ductile::image {
namespace {

/// These are newer than some systems' headers.
constexpr long futex_waitv_call = 449;
constexpr long futex_wait_call = 455;
constexpr int futex_lock_pi2 = 13;

long (*host_syscall)(long, ...) = ::syscall;

struct RawCall {
  long make() const {
    return host_syscall(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4],
                        arguments[5]);
  }

  /// A function that makes the call with another time as the argument at `index`.
  auto with_time_at(std::size_t index) const {
    return [call = *this, index](const timespec* time) mutable {
      call.arguments[index] = reinterpret_cast<long>(time);
      return static_cast<int>(call.make());
    };
  }

  int integer(std::size_t index) const { return static_cast<int>(arguments[index]); }

  template <class Target>
  Target* pointer(std::size_t index) const {
    return reinterpret_cast<Target*>(arguments[index]);
  }

  long number;
  std::array<long, 6> arguments;
};

long wait_until(const RawCall& call, clockid_t clock, std::size_t index) {
  return resume_wait_until(clock, call.pointer<const timespec>(index), call.with_time_at(index));
}

long call_futex(const RawCall& call) {
  constexpr std::size_t timeout = 3;
  if (call.arguments[timeout] == 0) {
    return call.make();
  }
  const int operation = call.integer(1);
  switch (operation & FUTEX_CMD_MASK) {
    case FUTEX_WAIT:
      return resume_wait_for(call.pointer<const timespec>(timeout), call.with_time_at(timeout));
    case FUTEX_WAIT_BITSET:
    case FUTEX_WAIT_REQUEUE_PI:
    case futex_lock_pi2:
      return wait_until(call, (operation & FUTEX_CLOCK_REALTIME) != 0 ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                        timeout);
    case FUTEX_LOCK_PI:
      return wait_until(call, CLOCK_REALTIME, timeout);
    default:
      return call.make();
  }
}

long call_clock_nanosleep(const RawCall& call) {
  const int error = job_clock_nanosleep(call.integer(0), call.integer(1), call.pointer<const timespec>(2),
                                        call.pointer<timespec>(3));
  errno = error != 0 ? error : errno;
  return error != 0 ? -1 : 0;
}

long dispatch(const RawCall& call) {
  switch (call.number) {
    case SYS_futex:
      return call_futex(call);
    case futex_waitv_call:
      return wait_until(call, call.integer(4), 3);
    case futex_wait_call:
      return wait_until(call, call.integer(5), 4);
    case SYS_clock_nanosleep:
      return call_clock_nanosleep(call);
    case SYS_nanosleep:
      return resume_wait_for(call.pointer<const timespec>(0), call.with_time_at(0));
    case SYS_clock_gettime:
      return job_clock_gettime(call.integer(0), call.pointer<timespec>(1));
    case SYS_clock_getres:
      return job_clock_getres(call.integer(0), call.pointer<timespec>(1));
    case SYS_getrusage:
      return job_getrusage(call.integer(0), call.pointer<rusage>(1));
    case SYS_times:
      return job_times(call.pointer<tms>(0));
    case SYS_timer_settime:
      return job_raw_timer_settime(call.integer(0), call.integer(1), call.pointer<const itimerspec>(2),
                                   call.pointer<itimerspec>(3));
    case SYS_timerfd_settime:
      return job_timerfd_settime(call.integer(0), call.integer(1), call.pointer<const itimerspec>(2),
                                 call.pointer<itimerspec>(3));
    case SYS_userfaultfd:
      end_write_tracking();
      return call.make();
    case SYS_getpid:
      return repeat_if_restarted([] { return known_pid_of(os::real_pid()); });
    default:
      RawCall translated = call;
      translate_pids(call.number, translated.arguments);
      return translated.make();
  }
}

/// Like the original, it takes six arguments however many it was given.
long job_syscall(long number, ...) {
  std::va_list list;
  va_start(list, number);
  RawCall call{number};
  for (long& argument : call.arguments) {
    argument = va_arg(list, long);
  }
  va_end(list);
  return dispatch(call);
}

}  // namespace

Redirections system_call_redirections() {
  // A preloaded library may have its own `syscall`, which no redirection reaches.
  os::detail::timed_system_call = job_syscall;
  return {{"syscall", job_syscall, host_syscall}};
}

}  // namespace ductile::image
