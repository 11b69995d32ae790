#pragma once

// Every way to wait until a time of a clock. Each lasts until its deadline, and says whether it timed out.

#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <threads.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdint>
#include <future>
#include <thread>
#include <vector>

// glibc has gained these in 2.30 and 2.31, and they are null before that.
// NOLINTBEGIN(readability-redundant-declaration, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)
extern "C" {
[[gnu::weak]] int pthread_cond_clockwait(pthread_cond_t*, pthread_mutex_t*, clockid_t, const timespec*);
[[gnu::weak]] int pthread_mutex_clocklock(pthread_mutex_t*, clockid_t, const timespec*) noexcept;
[[gnu::weak]] int pthread_rwlock_clockwrlock(pthread_rwlock_t*, clockid_t, const timespec*) noexcept;
[[gnu::weak]] int pthread_rwlock_clockrdlock(pthread_rwlock_t*, clockid_t, const timespec*) noexcept;
[[gnu::weak]] int pthread_clockjoin_np(pthread_t, void**, clockid_t, const timespec*);
[[gnu::weak]] int sem_clockwait(sem_t*, clockid_t, const timespec*);
}
// NOLINTEND(readability-redundant-declaration, readability-named-parameter,
// readability-inconsistent-declaration-parameter-name)

namespace timed_waits {

struct Wait {
  const char* name;
  clockid_t clock;
  bool (*times_out)(clockid_t clock, const timespec& deadline);
};

inline std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  return ::clock_gettime(clock, &time) == 0 ? time.tv_sec * 1'000'000'000 + time.tv_nsec : -1;
}

inline timespec from_now(clockid_t clock, std::int64_t nanoseconds) {
  const std::int64_t time = read_clock(clock) + nanoseconds;
  return {time / 1'000'000'000, time % 1'000'000'000};
}

inline bool sleep(clockid_t clock, const timespec& deadline) {
  return ::clock_nanosleep(clock, TIMER_ABSTIME, &deadline, nullptr) == 0;
}

inline bool raw_sleep(clockid_t clock, const timespec& deadline) {
  return ::syscall(SYS_clock_nanosleep, clock, TIMER_ABSTIME, &deadline, nullptr) == 0;
}

template <bool has_own_clock>
bool condition(clockid_t clock, const timespec& deadline) {
  pthread_condattr_t attributes;
  ::pthread_condattr_init(&attributes);
  ::pthread_condattr_setclock(&attributes, has_own_clock ? clock : CLOCK_REALTIME);
  pthread_cond_t variable;
  ::pthread_cond_init(&variable, &attributes);
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  ::pthread_mutex_lock(&lock);
  return (has_own_clock ? ::pthread_cond_timedwait(&variable, &lock, &deadline)
                        : ::pthread_cond_clockwait(&variable, &lock, clock, &deadline)) == ETIMEDOUT;
}

inline bool c_condition(clockid_t /*clock*/, const timespec& deadline) {
  cnd_t variable;
  mtx_t lock;
  return ::cnd_init(&variable) == thrd_success && ::mtx_init(&lock, mtx_timed) == thrd_success &&
         ::mtx_lock(&lock) == thrd_success && ::cnd_timedwait(&variable, &lock, &deadline) == thrd_timedout;
}

inline bool mutex(clockid_t clock, const timespec& deadline) {
  pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  ::pthread_mutex_lock(&lock);
  return (clock == CLOCK_REALTIME ? ::pthread_mutex_timedlock(&lock, &deadline)
                                  : ::pthread_mutex_clocklock(&lock, clock, &deadline)) == ETIMEDOUT;
}

inline bool writer(clockid_t clock, const timespec& deadline) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  ::pthread_rwlock_rdlock(&lock);
  return (clock == CLOCK_REALTIME ? ::pthread_rwlock_timedwrlock(&lock, &deadline)
                                  : ::pthread_rwlock_clockwrlock(&lock, clock, &deadline)) == ETIMEDOUT;
}

/// A thread that holds a lock for as long as the object lives.
struct Holder {
  Holder()
      : thread([this] {
          ::pthread_rwlock_wrlock(&lock);
          held.set_value();
          over.get_future().wait();
        }) {
    is_held.wait();
  }
  ~Holder() { over.set_value(); }

  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  std::promise<void> held;
  std::future<void> is_held = held.get_future();
  std::promise<void> over;
  std::jthread thread;
};

inline bool reader(clockid_t clock, const timespec& deadline) {
  Holder holder;
  return (clock == CLOCK_REALTIME
              ? ::pthread_rwlock_timedrdlock(&holder.lock, &deadline)
              : ::pthread_rwlock_clockrdlock(&holder.lock, clock, &deadline)) == ETIMEDOUT;
}

inline bool join(clockid_t clock, const timespec& deadline) {
  Holder holder;
  const pthread_t thread = holder.thread.native_handle();
  return (clock == CLOCK_REALTIME ? ::pthread_timedjoin_np(thread, nullptr, &deadline)
                                  : ::pthread_clockjoin_np(thread, nullptr, clock, &deadline)) == ETIMEDOUT;
}

inline bool semaphore(clockid_t clock, const timespec& deadline) {
  sem_t empty;
  ::sem_init(&empty, 0, 0);
  return (clock == CLOCK_REALTIME ? ::sem_timedwait(&empty, &deadline)
                                  : ::sem_clockwait(&empty, clock, &deadline)) == -1 &&
         errno == ETIMEDOUT;
}

inline bool futex(clockid_t clock, const timespec& deadline) {
  int word = 0;
  const int operation = FUTEX_WAIT_BITSET_PRIVATE | (clock == CLOCK_REALTIME ? FUTEX_CLOCK_REALTIME : 0);
  return ::syscall(SYS_futex, &word, operation, 0, &deadline, nullptr, ~0U) == -1 && errno == ETIMEDOUT;
}

inline bool relative_futex(clockid_t clock, const timespec& deadline) {
  int word = 0;
  const std::int64_t left =
      std::max<std::int64_t>(deadline.tv_sec * 1'000'000'000 + deadline.tv_nsec - read_clock(clock), 0);
  const timespec duration{left / 1'000'000'000, left % 1'000'000'000};
  return ::syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &duration) == -1 && errno == ETIMEDOUT;
}

inline bool future(clockid_t /*clock*/, const timespec& deadline) {
  using namespace std::chrono;
  const steady_clock::time_point time(seconds(deadline.tv_sec) + nanoseconds(deadline.tv_nsec));
  std::promise<void> never_kept;
  return never_kept.get_future().wait_until(time) == std::future_status::timeout;
}

inline bool timer_descriptor(clockid_t clock, const timespec& deadline) {
  const int timer = ::timerfd_create(clock, 0);
  const itimerspec setting{.it_value = deadline};
  std::uint64_t ticks = 0;
  return ::timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, nullptr) == 0 &&
         ::read(timer, &ticks, sizeof ticks) > 0 && ::close(timer) == 0;
}

inline bool timer_thread(clockid_t clock, const timespec& deadline) {
  sem_t expired;
  ::sem_init(&expired, 0, 0);
  sigevent event{.sigev_value = {.sival_ptr = &expired}, .sigev_notify = SIGEV_THREAD};
  event.sigev_notify_function = [](sigval value) { ::sem_post(static_cast<sem_t*>(value.sival_ptr)); };
  timer_t timer{};
  const itimerspec setting{.it_value = deadline};
  return ::timer_create(clock, &event, &timer) == 0 &&
         ::timer_settime(timer, TIMER_ABSTIME, &setting, nullptr) == 0 && ::sem_wait(&expired) == 0 &&
         ::timer_delete(timer) == 0;
}

inline bool silent_timer(clockid_t clock, const timespec& deadline) {
  sigevent event{.sigev_notify = SIGEV_NONE};
  timer_t timer{};
  itimerspec setting{.it_value = deadline};
  if (::timer_create(clock, &event, &timer) != 0 ||
      ::timer_settime(timer, TIMER_ABSTIME, &setting, nullptr) != 0) {
    return false;
  }
  while (::timer_gettime(timer, &setting) == 0 && setting.it_value.tv_sec + setting.it_value.tv_nsec > 0) {
    ::usleep(5000);
  }
  return ::timer_delete(timer) == 0;
}

inline std::vector<Wait> all() {
  std::vector<Wait> waits{
      {"sleep", CLOCK_BOOTTIME, sleep},
      {"timerfd", CLOCK_BOOTTIME, timer_descriptor},
      {"timer", CLOCK_BOOTTIME, silent_timer},
      {"future", CLOCK_MONOTONIC, future},
      {"relative futex", CLOCK_MONOTONIC, relative_futex},
      {"C condition", CLOCK_REALTIME, c_condition},
  };
  for (const clockid_t clock : {CLOCK_MONOTONIC, CLOCK_REALTIME}) {
    waits.insert(waits.end(), {{"sleep", clock, sleep},
                               {"raw sleep", clock, raw_sleep},
                               {"condition with a clock", clock, condition<true>},
                               {"futex", clock, futex},
                               {"timerfd", clock, timer_descriptor},
                               {"timer with a thread", clock, timer_thread},
                               {"timer", clock, silent_timer}});
    const bool takes_any_clock = ::pthread_clockjoin_np != nullptr;
    if (takes_any_clock) {
      waits.push_back({"condition", clock, condition<false>});
    }
    if (takes_any_clock || clock == CLOCK_REALTIME) {
      waits.insert(waits.end(), {{"mutex", clock, mutex},
                                 {"writer", clock, writer},
                                 {"reader", clock, reader},
                                 {"join", clock, join},
                                 {"semaphore", clock, semaphore}});
    }
  }
  return waits;
}

}  // namespace timed_waits
