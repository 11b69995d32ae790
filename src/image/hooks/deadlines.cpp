#include "image/hooks/deadlines.hpp"

#include <pthread.h>
#include <threads.h>

#include "image/hooks/clocks.hpp"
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

/// Redirects one timed lock function. `number` tells apart the functions that take the same type of lock.
template <class Lock, int number = 0>
struct TimedWait {
  static int call(Lock* object, const timespec* time) {
    return original(object, Deadline(CLOCK_REALTIME, time).on_host());
  }
  static int call_on_clock(Lock* object, clockid_t clock, const timespec* time) {
    return original_on_clock(object, clock, Deadline(clock, time).on_host());
  }

  static void add(std::vector<Redirection>& redirections, const char* name, const char* name_on_clock) {
    redirections.emplace_back(name, call, original);
    if (name_on_clock != nullptr) {
      redirections.emplace_back(name_on_clock, call_on_clock, original_on_clock);
    }
  }

  static inline int (*original)(Lock*, const timespec*);
  static inline int (*original_on_clock)(Lock*, clockid_t, const timespec*);
};

struct {
  int (*cond_timedwait)(pthread_cond_t*, pthread_mutex_t*, const timespec*);
  int (*cond_clockwait)(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*);
  int (*cnd_timedwait)(cnd_t*, mtx_t*, const timespec*);
  int (*timedjoin)(pthread_t, void**, const timespec*);
  int (*clockjoin)(pthread_t, void**, clockid_t, const timespec*);
} thread_waits;

/// No function tells which clock a condition variable was made with. The C library keeps it in this bit.
clockid_t clock_of(pthread_cond_t* condition) {
  constexpr unsigned is_monotonic = 2;
  const unsigned flags = std::atomic_ref(condition->__data.__wrefs).load(std::memory_order_relaxed);
  return (flags & is_monotonic) != 0 ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

int job_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex, const timespec* time) {
  return thread_waits.cond_timedwait(condition, mutex, Deadline(clock_of(condition), time).on_host());
}

int job_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                       const timespec* time) {
  return thread_waits.cond_clockwait(condition, mutex, clock, Deadline(clock, time).on_host());
}

int job_cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* time) {
  return thread_waits.cnd_timedwait(condition, mutex, Deadline(CLOCK_REALTIME, time).on_host());
}

int job_timedjoin(pthread_t thread, void** result, const timespec* time) {
  return thread_waits.timedjoin(thread, result, Deadline(CLOCK_REALTIME, time).on_host());
}

int job_clockjoin(pthread_t thread, void** result, clockid_t clock, const timespec* time) {
  return thread_waits.clockjoin(thread, result, clock, Deadline(clock, time).on_host());
}

}  // namespace

void add_deadline_redirections(std::vector<Redirection>& redirections) {
  TimedWait<pthread_mutex_t>::add(redirections, "pthread_mutex_timedlock", "pthread_mutex_clocklock");
  TimedWait<pthread_rwlock_t, 0>::add(redirections, "pthread_rwlock_timedrdlock",
                                      "pthread_rwlock_clockrdlock");
  TimedWait<pthread_rwlock_t, 1>::add(redirections, "pthread_rwlock_timedwrlock",
                                      "pthread_rwlock_clockwrlock");
  TimedWait<mtx_t>::add(redirections, "mtx_timedlock", nullptr);
  redirections.insert(redirections.end(),
                      {
                          {"pthread_cond_timedwait", job_cond_timedwait, thread_waits.cond_timedwait},
                          {"pthread_cond_clockwait", job_cond_clockwait, thread_waits.cond_clockwait},
                          {"cnd_timedwait", job_cnd_timedwait, thread_waits.cnd_timedwait},
                          {"pthread_timedjoin_np", job_timedjoin, thread_waits.timedjoin},
                          {"pthread_clockjoin_np", job_clockjoin, thread_waits.clockjoin},
                      });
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
