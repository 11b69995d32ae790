#include "image/hooks/timer_creation.hpp"

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "image/hooks/clocks.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/hooks/signals_blocked.hpp"

namespace ductile::image {
namespace {

/// The signal that the C library reserves for its timers. Programs cannot use it.
constexpr int timer_signal = 32;

struct Notification {
  void (*function)(sigval);
  sigval value;
};

/// A SIGEV_THREAD timer. Its helper thread owns this object once it has created the kernel's timer.
struct ThreadTimer : Pinned {
  ThreadTimer(clockid_t clock, const sigevent& event);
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

ThreadTimer::ThreadTimer(clockid_t clock, const sigevent& event)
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

void* notify(void* context) {
  const Notification notification = *std::unique_ptr<Notification>(static_cast<Notification*>(context));
  notification.function(notification.value);
  return nullptr;
}

/// Returns the error number.
int create_for_this_thread(ThreadTimer& timer) {
  const SignalsBlocked blocked;
  sigevent event{.sigev_signo = timer_signal, .sigev_notify = SIGEV_THREAD_ID};
  event._sigev_un._tid = ::gettid();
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
  pthread_attr_t attributes;
  ::pthread_attr_init(&attributes);
  ::pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  ::pthread_attr_setsigmask_np(&attributes, &all);
  pthread_t helper{};
  const int error = ::pthread_create(&helper, &attributes, serve_timer, &start);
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

}  // namespace

void add_timer_creation_redirections(std::vector<Redirection>& redirections) {
  redirections.emplace_back("timer_create", create_timer, thread_timers.create);
  redirections.emplace_back("timer_delete", delete_timer, thread_timers.remove);
}

}  // namespace ductile::image
