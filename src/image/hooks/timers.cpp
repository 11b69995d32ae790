#include "image/hooks/timers.hpp"

#include <fcntl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <cstring>
#include <optional>

#include "image/capture_context.hpp"
#include "image/hooks/clocks.hpp"
#include "image/hooks/signals_blocked.hpp"
#include "image/hooks/timespecs.hpp"
#include "image/text_scanner.hpp"
#include "image/x86_64.hpp"

namespace ductile::image {
namespace {

struct {
  int (*timer_settime)(timer_t, int, const itimerspec*, itimerspec*);
  int (*timerfd_settime)(int, int, const itimerspec*, itimerspec*);
} timer_calls;

/// Calls back with each line of a file whose lines are short. It returns false, with errno, if it cannot open
/// the file. A signal handler may set a timer, so this does not allocate, and is no cancellation point.
bool scan_lines(const char* path, FunctionRef<void(std::string_view)> take) {
  const long file = cpu::system_call(SYS_open, {reinterpret_cast<std::uint64_t>(path), O_RDONLY | O_CLOEXEC});
  if (file < 0) {
    errno = static_cast<int>(-file);
    return false;
  }
  std::array<char, 512> buffer{};
  std::string_view text(buffer.data(), 0);
  for (long count = 1; count > 0;) {
    const std::size_t kept = text.size();
    std::memmove(buffer.data(), text.data(), kept);
    count = cpu::system_call(
        SYS_read, {static_cast<std::uint64_t>(file), reinterpret_cast<std::uint64_t>(buffer.data() + kept),
                   buffer.size() - kept});
    text = {buffer.data(), kept + std::max(count, 0L)};
    for (std::size_t end = 0; (end = text.find('\n')) != text.npos; text.remove_prefix(end + 1)) {
      take(text.substr(0, end));
    }
  }
  cpu::system_call(SYS_close, {static_cast<std::uint64_t>(file)});
  return true;
}

/// Each timer has the lines "ID: 0", "signal: 14/0000000000000000", "notify: ..." and "ClockID: 1". The C
/// library's handle is that id. For SIGEV_THREAD it is negative, and holds half of the signal's value.
std::optional<clockid_t> clock_of_timer(timer_t timer) {
  const auto handle = reinterpret_cast<std::uint64_t>(timer);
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

}  // namespace

void add_timer_redirections(std::vector<Redirection>& redirections) {
  redirections.emplace_back("timer_settime", job_timer_settime, timer_calls.timer_settime);
  redirections.emplace_back("timerfd_settime", job_timerfd_settime, timer_calls.timerfd_settime);
}

int job_timer_settime(timer_t timer, int flags, const itimerspec* setting, itimerspec* earlier) {
  return set_timer(timer_calls.timer_settime, clock_of_timer, timer, flags, setting, earlier);
}

int job_timerfd_settime(int timer, int flags, const itimerspec* setting, itimerspec* earlier) {
  return set_timer(timer_calls.timerfd_settime, clock_of_descriptor, timer, flags, setting, earlier);
}

}  // namespace ductile::image
