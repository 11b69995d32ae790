#include "image/hooks/sleeps.hpp"

#include <aio.h>
#include <poll.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <utility>

#include "base/checked.hpp"
#include "image/hooks/clocks.hpp"
#include "image/hooks/resumed_waits.hpp"
#include "image/hooks/signal_senders.hpp"

namespace ductile::image {
namespace {

// Each instance of these two replaces one function, so no two functions that they serve may have the same
// arguments.

template <class... Arguments>
int endless_wait(Arguments... arguments) {
  return resume_wait([&] { return original<endless_wait<Arguments...>>(arguments...); });
}

template <class... Arguments>
int wait_with_duration(Arguments... arguments) {
  return resume_wait_for(time_among(arguments...), [&](const timespec* left) {
    return call_with_time(left, original<wait_with_duration<Arguments...>>, arguments...);
  });
}

template <auto wait, class... Rest>
Redirection redirect_wait_for_signal(const char* name) {
  const auto replacement = [](const sigset_t* signals, siginfo_t* information, Rest... rest) {
    const int signal = wait(signals, information, rest...);
    if (signal > 0 && information != nullptr) {
      translate_sender(*information);
    }
    return signal;
  };
  return {name, +replacement, original<wait>};
}

template <class Call>
int resume_wait_for_milliseconds(int duration, Call call) {
  if (duration <= 0) {
    return resume_wait([&] { return call(duration); });
  }
  const timespec whole = to_timespec(duration * os::millisecond);
  return resume_wait_for(&whole, [&](const timespec* left) {
    return call(static_cast<int>(divide_rounding_up(to_nanoseconds(*left), os::millisecond)));
  });
}

/// Only the kernel can tell how much processor time is left to sleep.
template <class Call>
int resume_wait_for_cpu_time(const timespec* duration, timespec* remainder, Call call) {
  timespec left{};
  const int result = resume_wait([&] { return call(duration, &left); }, [&] { return call(&left, &left); });
  if (result != 0 && errno == EINTR && remainder != nullptr) {
    *remainder = left;
  }
  return result;
}

int job_nanosleep(const timespec* duration, timespec* remainder) {
  return resume_wait_for(duration,
                         [&](const timespec* left) { return original<job_nanosleep>(left, remainder); });
}

int job_thrd_sleep(const timespec* duration, timespec* remainder) {
  const int error = job_clock_nanosleep(CLOCK_REALTIME, 0, duration, remainder);
  return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

int job_usleep(useconds_t microseconds) {
  const timespec duration = to_timespec(microseconds * os::microsecond);
  return job_nanosleep(&duration, nullptr);
}

unsigned job_sleep(unsigned seconds) {
  timespec duration{.tv_sec = seconds};
  return job_nanosleep(&duration, &duration) == 0 ? 0 : static_cast<unsigned>(duration.tv_sec);
}

int job_poll(pollfd* watched, nfds_t count, int timeout) {
  return resume_wait_for_milliseconds(timeout,
                                      [&](int left) { return original<job_poll>(watched, count, left); });
}

int job_checked_poll(pollfd* watched, nfds_t count, int timeout, std::size_t room) {
  return resume_wait_for_milliseconds(
      timeout, [&](int left) { return original<job_checked_poll>(watched, count, left, room); });
}

int job_select(int count, fd_set* reading, fd_set* writing, fd_set* failing, timeval* timeout) {
  const auto call = [&] { return original<job_select>(count, reading, writing, failing, timeout); };
  if (timeout == nullptr) {
    return resume_wait(call);
  }
  const timeval whole = *timeout;
  const os::Nanoseconds start = os::now();
  return resume_wait(call, [&] {
    const timespec left =
        to_timespec(start + to_nanoseconds({whole.tv_sec, whole.tv_usec * os::microsecond}) - os::now());
    *timeout = {left.tv_sec, divide_rounding_up(left.tv_nsec, os::microsecond)};
    return call();
  });
}

int job_epoll_wait(int poll, epoll_event* events, int room, int timeout) {
  return resume_wait_for_milliseconds(
      timeout, [&](int left) { return original<job_epoll_wait>(poll, events, room, left); });
}

int job_epoll_pwait(int poll, epoll_event* events, int room, int timeout, const sigset_t* mask) {
  return resume_wait_for_milliseconds(
      timeout, [&](int left) { return original<job_epoll_pwait>(poll, events, room, left, mask); });
}

int job_sem_timedwait(sem_t* semaphore, const timespec* time) {
  return resume_wait_until(CLOCK_REALTIME, time, [&](const timespec* until) {
    return original<job_sem_timedwait>(semaphore, until);
  });
}

int job_sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return resume_wait_until(clock, time, [&](const timespec* until) {
    return original<job_sem_clockwait>(semaphore, clock, until);
  });
}

}  // namespace

int job_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* remainder) {
  const int earlier_error = errno;
  const auto call_with = [&](const timespec* until, timespec* left) {
    errno = original<job_clock_nanosleep>(find_host_clock(clock).id, flags, until, left);
    return errno == 0 ? 0 : -1;
  };
  const auto call = [&](const timespec* until) { return call_with(until, remainder); };
  const int result = (flags & TIMER_ABSTIME) != 0 ? resume_wait_until(clock, time, call)
                     : is_cpu_clock(clock)        ? resume_wait_for_cpu_time(time, remainder, call_with)
                                                  : resume_wait_for(time, call);
  const int error = std::exchange(errno, earlier_error);
  return result == 0 ? 0 : error;
}

Redirections sleep_redirections() {
  using Duration = const timespec*;
  using Signals = const sigset_t*;
  return {
      redirect_to<job_clock_nanosleep>("clock_nanosleep"),
      redirect_to<job_nanosleep>("nanosleep"),
      redirect_to<job_thrd_sleep>("thrd_sleep"),
      redirect_to<job_usleep>("usleep"),
      redirect_to<job_sleep>("sleep"),
      redirect_to<job_poll>("poll"),
      redirect_to<job_checked_poll>("__poll_chk"),
      redirect_to<job_select>("select"),
      redirect_to<job_epoll_wait>("epoll_wait"),
      redirect_to<job_epoll_pwait>("epoll_pwait"),
      redirect_to<job_sem_timedwait>("sem_timedwait"),
      redirect_to<job_sem_clockwait>("sem_clockwait"),
      redirect_to<endless_wait<>>("pause"),
      redirect_wait_for_signal<endless_wait<Signals, siginfo_t*>>("sigwaitinfo"),
      redirect_to<endless_wait<Signals>>("sigsuspend"),
      redirect_wait_for_signal<wait_with_duration<Signals, siginfo_t*, Duration>, Duration>("sigtimedwait"),
      redirect_to<wait_with_duration<const aiocb* const*, int, Duration>>("aio_suspend"),
      redirect_to<wait_with_duration<int, epoll_event*, int, Duration, Signals>>("epoll_pwait2"),
      redirect_to<wait_with_duration<int, fd_set*, fd_set*, fd_set*, Duration, Signals>>("pselect"),
      redirect_to<wait_with_duration<pollfd*, nfds_t, Duration, Signals, std::size_t>>("__ppoll_chk"),
      redirect_to<wait_with_duration<pollfd*, nfds_t, Duration, Signals>>("ppoll"),
  };
}

void note_interruption(const sigset_t& mask, int signal) {
  std::uint64_t blocked = 0;
  std::memcpy(&blocked, &mask, sizeof blocked);
  blocked |= std::uint64_t{1} << (signal - 1);
  // Unblock the program's signals for a moment. This ppoll fails exactly if a handler of the program has run.
  timespec no_time{};
  was_only_parked = ::syscall(SYS_ppoll, nullptr, 0, &no_time, &blocked, sizeof blocked) == 0;
}

}  // namespace ductile::image
