#include "image/hooks/deadlines.hpp"

#include <pthread.h>
#include <threads.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

#include "image/hooks/clocks.hpp"
#include "image/hooks/mutexes.hpp"
#include "image/hooks/timespecs.hpp"

namespace ductile::image {
namespace {

/// The deadline of a thread's present wait. It is thread-local, because a deadline on the stack would dangle
/// after a longjmp out of the wait, and a restart writes to it.
struct ThreadDeadline {
  Deadline::InJob in_job;
  timespec on_host{};
  /// The latest wall-clock deadline that a restart has postponed, and by how much. These outlast the wait,
  /// since a thread that wakes before its condition holds waits again with the same deadline.
  os::Nanoseconds postponed = 0;
  os::Nanoseconds delay = 0;
};

[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadDeadline own_deadline;

bool is_wall_clock(clockid_t clock) {
  return clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_ALARM || clock == CLOCK_TAI;
}

timespec convert_to_host(const Deadline::InJob& deadline) {
  const os::Nanoseconds time = to_nanoseconds(deadline.time);
  if (is_wall_clock(deadline.clock)) {
    return to_timespec(time == own_deadline.postponed ? time + own_deadline.delay : time);
  }
  return to_timespec(time - find_host_clock(deadline.clock).offset);
}

void set_own_deadline(const Deadline::InJob& deadline) {
  own_deadline.in_job = deadline;
  if (deadline.time.tv_sec >= 0) {
    repeat_if_restarted([&] {
      return own_deadline.on_host = restart_count() == 0 ? deadline.time : convert_to_host(deadline);
    });
  }
}

/// Replaces a wait until a time on the wall clock, or on the clock that is among its arguments.
template <class... Arguments>
int timed_wait(Arguments... arguments) {
  clockid_t clock = CLOCK_REALTIME;
  if constexpr ((std::is_same_v<Arguments, clockid_t> || ...)) {
    clock = std::get<clockid_t>(std::tuple(arguments...));
  }
  const Deadline deadline(clock, time_among(arguments...));
  const auto call = [&] {
    return call_with_time(deadline.on_host(), original<timed_wait<Arguments...>>, arguments...);
  };
  if constexpr ((std::is_same_v<Arguments, pthread_mutex_t*> || ...)) {
    constexpr bool has_condition = (std::is_same_v<Arguments, pthread_cond_t*> || ...);
    return call_on_mutex(std::get<pthread_mutex_t*>(std::tuple(arguments...)),
                         has_condition ? MutexCall::Kind::wait : MutexCall::Kind::lock, call);
  } else {
    return call();
  }
}

/// These stand for pthread_rwlock_t, so that locking to read and locking to write have different
/// replacements.
struct LockToRead;
struct LockToWrite;

/// No function tells which clock a condition variable was made with. The C library keeps it in a bit whose
/// place differs between its releases, and is found by making one.
struct ClockBit {
  std::size_t word = 0;
  unsigned mask = 0;
};

constinit ClockBit monotonic_bit;

ClockBit find_monotonic_bit() {
  pthread_condattr_t attributes;
  ::pthread_condattr_init(&attributes);
  ::pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_t condition;
  ::pthread_cond_init(&condition, &attributes);
  const auto words = std::bit_cast<std::array<unsigned, sizeof condition / sizeof(unsigned)>>(condition);
  const auto* set = std::ranges::max_element(words);
  return {static_cast<std::size_t>(set - words.data()), *set};
}

clockid_t clock_of(pthread_cond_t* condition) {
  const std::atomic_ref flags(reinterpret_cast<unsigned*>(condition)[monotonic_bit.word]);
  return (flags.load(std::memory_order_relaxed) & monotonic_bit.mask) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

int job_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* time) {
  return call_on_mutex(mutex, MutexCall::Kind::wait, [&] {
    return original<job_cond_timedwait>(condition, mutex, Deadline(clock_of(condition), time).on_host());
  });
}

}  // namespace

Redirections deadline_redirections() {
  using Time = const timespec*;
  monotonic_bit = find_monotonic_bit();
  return {
      redirect_to<job_cond_timedwait>("pthread_cond_timedwait"),
      redirect_to<timed_wait<pthread_cond_t*, pthread_mutex_t*, clockid_t, Time>>("pthread_cond_clockwait"),
      redirect_to<timed_wait<pthread_mutex_t*, Time>>("pthread_mutex_timedlock"),
      redirect_to<timed_wait<pthread_mutex_t*, clockid_t, Time>>("pthread_mutex_clocklock"),
      redirect_to<timed_wait<LockToRead*, Time>>("pthread_rwlock_timedrdlock"),
      redirect_to<timed_wait<LockToRead*, clockid_t, Time>>("pthread_rwlock_clockrdlock"),
      redirect_to<timed_wait<LockToWrite*, Time>>("pthread_rwlock_timedwrlock"),
      redirect_to<timed_wait<LockToWrite*, clockid_t, Time>>("pthread_rwlock_clockwrlock"),
      redirect_to<timed_wait<pthread_t, void**, Time>>("pthread_timedjoin_np"),
      redirect_to<timed_wait<pthread_t, void**, clockid_t, Time>>("pthread_clockjoin_np"),
      redirect_to<timed_wait<mtx_t*, Time>>("mtx_timedlock"),
      redirect_to<timed_wait<cnd_t*, mtx_t*, Time>>("cnd_timedwait"),
  };
}

Deadline::Deadline(clockid_t clock, const timespec* time)
    : interrupted_(own_deadline.in_job), on_host_(time) {
  if (time != nullptr && is_ordinary(*time)) {
    set_own_deadline({clock, *time});
    on_host_ = &own_deadline.on_host;
  }
}

Deadline::~Deadline() {
  set_own_deadline(interrupted_);
}

void Deadline::move_to_this_host() {
  const InJob deadline = own_deadline.in_job;
  if (deadline.time.tv_sec >= 0 && is_wall_clock(deadline.clock) &&
      to_nanoseconds(deadline.time) != own_deadline.postponed) {
    own_deadline.postponed = to_nanoseconds(deadline.time);
    own_deadline.delay = 0;
  }
  own_deadline.delay += own_deadline.postponed != 0 ? latest_downtime() : 0;
  set_own_deadline(deadline);
}

}  // namespace ductile::image
