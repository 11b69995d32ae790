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

namespace ductile::image {
namespace {

struct {
  int (*clock_nanosleep)(clockid_t, int, const timespec*, timespec*);
  int (*nanosleep)(const timespec*, timespec*);
  int (*thrd_sleep)(const timespec*, timespec*);
  int (*usleep)(useconds_t);
  unsigned (*sleep)(unsigned);
  int (*poll)(pollfd*, nfds_t, int);
  int (*checked_poll)(pollfd*, nfds_t, int, std::size_t);
  int (*ppoll)(pollfd*, nfds_t, const timespec*, const sigset_t*);
  int (*select)(int, fd_set*, fd_set*, fd_set*, timeval*);
  int (*pselect)(int, fd_set*, fd_set*, fd_set*, const timespec*, const sigset_t*);
  int (*epoll_wait)(int, epoll_event*, int, int);
  int (*epoll_pwait)(int, epoll_event*, int, int, const sigset_t*);
  int (*pause)();
  int (*sigsuspend)(const sigset_t*);
  int (*sigwaitinfo)(const sigset_t*, siginfo_t*);
  int (*sigtimedwait)(const sigset_t*, siginfo_t*, const timespec*);
  int (*sem_timedwait)(sem_t*, const timespec*);
  int (*sem_clockwait)(sem_t*, clockid_t, const timespec*);
  int (*checked_ppoll)(pollfd*, nfds_t, const timespec*, const sigset_t*, std::size_t);
  int (*epoll_pwait2)(int, epoll_event*, int, const timespec*, const sigset_t*);
  int (*aio_suspend)(const aiocb* const*, int, const timespec*);
} waits;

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
  return resume_wait_for(duration, [&](const timespec* left) { return waits.nanosleep(left, remainder); });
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
  return resume_wait_for_milliseconds(timeout, [&](int left) { return waits.poll(watched, count, left); });
}

int job_checked_poll(pollfd* watched, nfds_t count, int timeout, std::size_t room) {
  return resume_wait_for_milliseconds(
      timeout, [&](int left) { return waits.checked_poll(watched, count, left, room); });
}

int job_ppoll(pollfd* watched, nfds_t count, const timespec* timeout, const sigset_t* mask) {
  return resume_wait_for(timeout,
                         [&](const timespec* left) { return waits.ppoll(watched, count, left, mask); });
}

int job_select(int count, fd_set* reading, fd_set* writing, fd_set* failing, timeval* timeout) {
  const auto call = [&] { return waits.select(count, reading, writing, failing, timeout); };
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

int job_pselect(int count, fd_set* reading, fd_set* writing, fd_set* failing, const timespec* timeout,
                const sigset_t* mask) {
  return resume_wait_for(timeout, [&](const timespec* left) {
    return waits.pselect(count, reading, writing, failing, left, mask);
  });
}

int job_epoll_wait(int poll, epoll_event* events, int room, int timeout) {
  return resume_wait_for_milliseconds(timeout,
                                      [&](int left) { return waits.epoll_wait(poll, events, room, left); });
}

int job_epoll_pwait(int poll, epoll_event* events, int room, int timeout, const sigset_t* mask) {
  return resume_wait_for_milliseconds(
      timeout, [&](int left) { return waits.epoll_pwait(poll, events, room, left, mask); });
}

int job_pause() {
  return resume_wait(waits.pause);
}

int job_sigsuspend(const sigset_t* mask) {
  return resume_wait([&] { return waits.sigsuspend(mask); });
}

int job_sigwaitinfo(const sigset_t* wanted, siginfo_t* information) {
  return resume_wait([&] { return waits.sigwaitinfo(wanted, information); });
}

int job_sigtimedwait(const sigset_t* wanted, siginfo_t* information, const timespec* timeout) {
  return resume_wait_for(timeout,
                         [&](const timespec* left) { return waits.sigtimedwait(wanted, information, left); });
}

int job_sem_timedwait(sem_t* semaphore, const timespec* time) {
  return resume_wait_until(CLOCK_REALTIME, time,
                           [&](const timespec* until) { return waits.sem_timedwait(semaphore, until); });
}

int job_sem_clockwait(sem_t* semaphore, clockid_t clock, const timespec* time) {
  return resume_wait_until(
      clock, time, [&](const timespec* until) { return waits.sem_clockwait(semaphore, clock, until); });
}

int job_checked_ppoll(pollfd* watched, nfds_t count, const timespec* timeout, const sigset_t* mask,
                      std::size_t room) {
  return resume_wait_for(
      timeout, [&](const timespec* left) { return waits.checked_ppoll(watched, count, left, mask, room); });
}

int job_epoll_pwait2(int poll, epoll_event* events, int room, const timespec* timeout, const sigset_t* mask) {
  return resume_wait_for(
      timeout, [&](const timespec* left) { return waits.epoll_pwait2(poll, events, room, left, mask); });
}

int job_aio_suspend(const aiocb* const* requests, int count, const timespec* timeout) {
  return resume_wait_for(timeout,
                         [&](const timespec* left) { return waits.aio_suspend(requests, count, left); });
}

}  // namespace

int job_clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* remainder) {
  const int earlier_error = errno;
  const auto call_with = [&](const timespec* until, timespec* left) {
    errno = waits.clock_nanosleep(find_host_clock(clock).id, flags, until, left);
    return errno == 0 ? 0 : -1;
  };
  const auto call = [&](const timespec* until) { return call_with(until, remainder); };
  const int result = (flags & TIMER_ABSTIME) != 0 ? resume_wait_until(clock, time, call)
                     : is_cpu_clock(clock)        ? resume_wait_for_cpu_time(time, remainder, call_with)
                                                  : resume_wait_for(time, call);
  const int error = std::exchange(errno, earlier_error);
  return result == 0 ? 0 : error;
}

void add_sleep_redirections(std::vector<Redirection>& redirections) {
  redirections.insert(redirections.end(), {
                                              {"clock_nanosleep", job_clock_nanosleep, waits.clock_nanosleep},
                                              {"nanosleep", job_nanosleep, waits.nanosleep},
                                              {"thrd_sleep", job_thrd_sleep, waits.thrd_sleep},
                                              {"usleep", job_usleep, waits.usleep},
                                              {"sleep", job_sleep, waits.sleep},
                                              {"poll", job_poll, waits.poll},
                                              {"__poll_chk", job_checked_poll, waits.checked_poll},
                                              {"ppoll", job_ppoll, waits.ppoll},
                                              {"select", job_select, waits.select},
                                              {"pselect", job_pselect, waits.pselect},
                                              {"epoll_wait", job_epoll_wait, waits.epoll_wait},
                                              {"epoll_pwait", job_epoll_pwait, waits.epoll_pwait},
                                              {"pause", job_pause, waits.pause},
                                              {"sigsuspend", job_sigsuspend, waits.sigsuspend},
                                              {"sigwaitinfo", job_sigwaitinfo, waits.sigwaitinfo},
                                              {"sigtimedwait", job_sigtimedwait, waits.sigtimedwait},
                                              {"sem_timedwait", job_sem_timedwait, waits.sem_timedwait},
                                              {"sem_clockwait", job_sem_clockwait, waits.sem_clockwait},
                                              {"__ppoll_chk", job_checked_ppoll, waits.checked_ppoll},
                                              {"epoll_pwait2", job_epoll_pwait2, waits.epoll_pwait2},
                                              {"aio_suspend", job_aio_suspend, waits.aio_suspend},
                                          });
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
