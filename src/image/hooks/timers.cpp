#include "image/hooks/timers.hpp"

#include <fcntl.h>
#include <gnu/libc-version.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <memory>
#include <mutex>
#include <new>
#include <optional>
#include <utility>

#include "base/pinned.hpp"
#include "image/capture_context.hpp"
#include "image/hooks/clocks.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/timespecs.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/raw_system_call.hpp"

namespace ductile::image {
namespace {

/// Calls back with each line of a file whose lines are short. It returns false, with errno, if it cannot open
/// the file. A signal handler may set a timer, so this does not allocate, and is no cancellation point.
bool scan_lines(const char* path, FunctionRef<void(std::string_view)> take) {
  const long file = os::raw_system_call(
      SYS_openat,
      {static_cast<std::uint64_t>(AT_FDCWD), reinterpret_cast<std::uint64_t>(path), O_RDONLY | O_CLOEXEC});
  if (file < 0) {
    errno = static_cast<int>(-file);
    return false;
  }
  std::array<char, 512> buffer{};
  std::string_view text(buffer.data(), 0);
  for (long count = 1; count > 0;) {
    const std::size_t kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
    count = os::raw_system_call(
        SYS_read, {static_cast<std::uint64_t>(file), reinterpret_cast<std::uint64_t>(buffer.data() + kept),
                   buffer.size() - kept});
    text = {buffer.data(), kept + std::max(count, 0L)};
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      take(text.substr(0, end));
    }
  }
  os::raw_system_call(SYS_close, {static_cast<std::uint64_t>(file)});
  return true;
}

/// Before glibc 2.34 a handle points to the kind of notification and the timer's id.
constinit bool are_handles_pointers = false;

/// Each timer has the lines "ID: 0", "signal: 14/0000000000000000", "notify: ..." and "ClockID: 1". The C
/// library's handle is that id. For SIGEV_THREAD it is negative, and holds half of the signal's value.
std::optional<clockid_t> clock_of_handle(std::uint64_t handle) {
  const bool starts_threads = static_cast<std::int64_t>(handle) < 0;
  bool is_wanted = false;
  clockid_t clock = CLOCK_REALTIME;
  const bool is_read = scan_lines("/proc/self/timers", [&](std::string_view line) {
    if (!starts_threads && line.starts_with("ID:")) {
      is_wanted = TextScanner(line).skip_words(1).number() == handle;
    } else if (starts_threads && line.starts_with("signal:")) {
      is_wanted = TextScanner(line).after("/").number(16) == handle << 1;
    } else if (is_wanted && line.starts_with("ClockID:")) {
      clock = static_cast<clockid_t>(TextScanner(line).skip_words(1).number());
    }
  });
  return is_read ? std::optional(clock) : std::nullopt;
}

std::optional<clockid_t> clock_of_timer(timer_t timer) {
  return clock_of_handle(are_handles_pointers ? static_cast<const unsigned*>(timer)[1]
                                              : reinterpret_cast<std::uint64_t>(timer));
}

int set_timer_in_kernel(std::uint64_t id, int flags, const itimerspec* setting, itimerspec* earlier) {
  const long result = os::raw_system_call(
      SYS_timer_settime, {id, static_cast<std::uint64_t>(flags), reinterpret_cast<std::uint64_t>(setting),
                          reinterpret_cast<std::uint64_t>(earlier)});
  errno = result < 0 ? static_cast<int>(-result) : errno;
  return result < 0 ? -1 : 0;
}

std::optional<clockid_t> clock_of_descriptor(int timer) {
  clockid_t clock = CLOCK_REALTIME;
  const bool is_read =
      scan_lines(ShortPath("/proc/thread-self/fdinfo/{}", timer), [&](std::string_view line) {
        clock = line.starts_with("clockid:")
                    ? static_cast<clockid_t>(TextScanner(line).skip_words(1).number())
                    : clock;
      });
  // If the descriptor is not open, go on: timerfd_settime then gives the right error.
  return is_read || errno == ENOENT ? std::optional(clock) : std::nullopt;
}

itimerspec setting_on_host(itimerspec setting, clockid_t clock) {
  os::Nanoseconds time = to_nanoseconds(setting.it_value) - find_host_clock(clock).offset;
  if (time <= 0) {
    // The time lies before this host's boot. Use the earliest time that is in step with the period, but not
    // 0, which would disarm the timer.
    const os::Nanoseconds period = is_ordinary(setting.it_interval) ? to_nanoseconds(setting.it_interval) : 0;
    time = period > 0 ? time % period + period : 1;
  }
  setting.it_value = to_timespec(time);
  return setting;
}

template <class Timer>
int set_timer(int (*set)(Timer, int, const itimerspec*, itimerspec*),
              std::optional<clockid_t> (*find_clock)(Timer), Timer timer, int flags,
              const itimerspec* setting, itimerspec* earlier) {
  static_assert(TIMER_ABSTIME == TFD_TIMER_ABSTIME);
  if ((flags & TIMER_ABSTIME) == 0 || setting == nullptr || !is_ordinary(setting->it_value) ||
      to_nanoseconds(setting->it_value) == 0) {
    return set(timer, flags, setting, earlier);
  }
  // Keep a checkpoint out. Unlike reading a clock, setting a timer cannot be repeated after a restart, since
  // the timer may have expired.
  const SignalsBlocked blocked;
  if (restart_count() == 0) {
    return set(timer, flags, setting, earlier);
  }
  const std::optional<clockid_t> clock = find_clock(timer);
  if (!clock) {
    return -1;
  }
  const itimerspec on_host = setting_on_host(*setting, *clock);
  return set(timer, flags, &on_host, earlier);
}

// The C library sends the signals of all SIGEV_THREAD timers to one helper thread, whose id it keeps out of
// reach. After a restart that id is stale, so each new timer of that kind gets a helper thread of its own.

/// The signal that the C library reserves for its timers. Programs cannot use it.
constexpr int timer_signal = 32;

struct Notification {
  void (*function)(sigval);
  sigval value;
};

/// A SIGEV_THREAD timer. Its helper thread owns this object once it has created the kernel's timer.
struct ThreadTimer : Pinned {
  ThreadTimer(clockid_t clock, const sigevent& event)
      : clock(clock), notification{event.sigev_notify_function, event.sigev_value} {
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    if (const pthread_attr_t* wanted = event.sigev_notify_attributes) {
      std::size_t size = 0;
      int choice = 0;
      sched_param priority{};
      ::pthread_attr_getstacksize(wanted, &size);
      ::pthread_attr_setstacksize(&attributes, size);
      ::pthread_attr_getguardsize(wanted, &size);
      ::pthread_attr_setguardsize(&attributes, size);
      ::pthread_attr_getinheritsched(wanted, &choice);
      ::pthread_attr_setinheritsched(&attributes, choice);
      ::pthread_attr_getschedpolicy(wanted, &choice);
      ::pthread_attr_setschedpolicy(&attributes, choice);
      ::pthread_attr_getschedparam(wanted, &priority);
      ::pthread_attr_setschedparam(&attributes, &priority);
    }
  }

  ~ThreadTimer() { ::pthread_attr_destroy(&attributes); }

  clockid_t clock;
  Notification notification;
  pthread_attr_t attributes{};
  timer_t handle{};
  bool is_deleted = false;
  ThreadTimer* next = nullptr;
};

/// What a helper thread is started with. Its creator waits for `is_done`.
struct HelperStart {
  ThreadTimer* timer = nullptr;
  sem_t is_done{};
  int error = 0;
};

constinit struct {
  int (*create)(clockid_t, sigevent*, timer_t*);
  int (*remove)(timer_t);
  /// Guards the list and each timer's `is_deleted`.
  std::mutex lock;
  ThreadTimer* first;
} thread_timers{};

void* notify(void* context) {
  const Notification notification = *std::unique_ptr<Notification>(static_cast<Notification*>(context));
  notification.function(notification.value);
  return nullptr;
}

/// Returns the error number.
int create_for_this_thread(ThreadTimer& timer) {
  const SignalsBlocked blocked;
  sigevent event{.sigev_signo = timer_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = own_thread_id();
  return thread_timers.create(find_host_clock(timer.clock).id, &event, &timer.handle) == 0 ? 0 : errno;
}

void* serve_timer(void* context) {
  HelperStart& start = *static_cast<HelperStart*>(context);
  const std::uint64_t awaited = std::uint64_t{1} << (timer_signal - 1);
  ::syscall(SYS_rt_sigprocmask, SIG_BLOCK, &awaited, nullptr, sizeof awaited);
  start.error = create_for_this_thread(*start.timer);
  const std::unique_ptr<ThreadTimer> timer(start.error == 0 ? start.timer : nullptr);
  ::sem_post(&start.is_done);
  while (timer) {
    if (::syscall(SYS_rt_sigtimedwait, &awaited, nullptr, nullptr, sizeof awaited) != timer_signal) {
      continue;
    }
    if (const std::scoped_lock lock(thread_timers.lock); timer->is_deleted) {
      thread_timers.remove(timer->handle);
      break;
    }
    auto* notification = new (std::nothrow) Notification(timer->notification);
    if (pthread_t thread{};
        notification != nullptr && ::pthread_create(&thread, &timer->attributes, notify, notification) != 0) {
      delete notification;
    }
  }
  return nullptr;
}

/// Returns the error number. The helper takes none of the program's signals, nor do the threads that it
/// starts.
int start_helper(ThreadTimer& timer) {
  HelperStart start{&timer};
  ::sem_init(&start.is_done, 0, 0);
  sigset_t all;
  ::sigfillset(&all);
  sigset_t own;
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  ::pthread_sigmask(SIG_SETMASK, &all, &own);
  pthread_t helper{};
  const int error = ::pthread_create(&helper, &attributes, serve_timer, &start);
  ::pthread_sigmask(SIG_SETMASK, &own, nullptr);
  ::pthread_attr_destroy(&attributes);
  int cancellation = 0;
  ::pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
  while (error == 0 && ::sem_wait(&start.is_done) != 0) {
  }
  ::pthread_setcancelstate(cancellation, nullptr);
  return error != 0 ? error : start.error;
}

int create_timer(clockid_t clock, sigevent* event, timer_t* handle) {
  if (event == nullptr || event->sigev_notify != SIGEV_THREAD || !is_restored_process()) {
    return thread_timers.create(find_host_clock(clock).id, event, handle);
  }
  // The helper thread creates the timer, and this clock id would mean the helper's CPU time there.
  if (clock == CLOCK_THREAD_CPUTIME_ID) {
    ::pthread_getcpuclockid(::pthread_self(), &clock);
  }
  auto* timer = new (std::nothrow) ThreadTimer(clock, *event);
  if (const int error = timer != nullptr ? start_helper(*timer) : ENOMEM) {
    delete timer;
    errno = error;
    return -1;
  }
  *handle = timer->handle;
  const std::scoped_lock lock(thread_timers.lock);
  timer->next = std::exchange(thread_timers.first, timer);
  return 0;
}

int delete_timer(timer_t handle) {
  if (is_restored_process()) {
    const std::scoped_lock lock(thread_timers.lock);
    for (ThreadTimer** link = &thread_timers.first; *link != nullptr; link = &(*link)->next) {
      if (ThreadTimer* timer = *link; timer->handle == handle) {
        *link = timer->next;
        timer->is_deleted = true;
        // Make the timer expire at once, so that its helper thread wakes and deletes it.
        const itimerspec long_ago{.it_value = {0, 1}};
        return ::timer_settime(handle, TIMER_ABSTIME, &long_ago, nullptr);
      }
    }
  }
  return thread_timers.remove(handle);
}

int job_timer_settime(timer_t timer, int flags, const itimerspec* setting, itimerspec* earlier) {
  return set_timer(original<job_timer_settime>, clock_of_timer, timer, flags, setting, earlier);
}

}  // namespace

Redirections timer_redirections() {
  are_handles_pointers = ::strverscmp(::gnu_get_libc_version(), "2.34") < 0;
  return {
      {"timer_create", create_timer, thread_timers.create},
      {"timer_delete", delete_timer, thread_timers.remove},
      redirect_to<job_timer_settime>("timer_settime"),
      redirect_to<job_timerfd_settime>("timerfd_settime"),
  };
}

int job_raw_timer_settime(unsigned id, int flags, const itimerspec* setting, itimerspec* earlier) {
  return set_timer<std::uint64_t>(set_timer_in_kernel, clock_of_handle, id, flags, setting, earlier);
}

int job_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* earlier) {
  return set_timer(original<job_timerfd_settime>, clock_of_descriptor, timer, flags, setting, earlier);
}

}  // namespace ductile::image
