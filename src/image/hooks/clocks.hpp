#pragma once

// After a restart the kernel's monotonic clocks are those of another host, and its CPU clocks start from 0.
// The functions that read those clocks are redirected, and add an offset that makes them go on from the
// checkpoint. The time that the program sees is called the job's time, and the kernel's is the host's time.
// The wall clock is not changed.

#include <sys/resource.h>
#include <sys/times.h>

#include <array>
#include <atomic>
#include <ctime>

#include "image/hooks/redirection.hpp"
#include "os/clock.hpp"

namespace ductile::image {

Redirections clock_redirections();

namespace detail {
inline constinit std::atomic<unsigned> restart_count{0};
}

/// How often this process, or the one that forked it, has been restored.
inline unsigned restart_count() {
  return detail::restart_count.load(std::memory_order_relaxed);
}

/// Repeats `work` until it has run without a restart in between, so that all it has read comes from one host.
template <class Work>
auto repeat_if_restarted(Work work) {
  while (true) {
    const unsigned before = restart_count();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const auto result = work();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (before == restart_count()) [[likely]] {
      return result;
    }
  }
}

/// How one of the job's clocks is read on this host. It holds until the next restart.
struct HostClock {
  clockid_t id = 0;
  /// The job's time less the host's.
  os::Nanoseconds offset = 0;
};
HostClock find_host_clock(clockid_t clock);

bool is_cpu_clock(clockid_t clock);

/// How long the job was stopped before the latest restart, by the wall clock. It is never negative.
os::Nanoseconds latest_downtime();

/// The replacements of clock_gettime, clock_getres, getrusage and times.
int job_clock_gettime(clockid_t clock, timespec* time);
int job_clock_getres(clockid_t clock, timespec* resolution);
int job_getrusage(int who, rusage* usage);
clock_t job_times(tms* used);

/// What the process's clocks read at a checkpoint.
class SavedClocks {
 public:
  void save();
  /// Call it in a restored process after os::set_clock_offset, and before its other threads start.
  void restore() const;

 private:
  std::array<os::Nanoseconds, CLOCK_BOOTTIME + 1> times_{};
  rusage own_usage_{};
  rusage children_usage_{};
  tms used_ticks_{};
  clock_t ticks_ = 0;
};

/// What a thread's clocks read at a checkpoint.
class SavedThreadClocks {
 public:
  /// The thread itself calls this as it parks.
  void save_usage();
  /// The thread that writes the image calls this, once all threads that could read the clock are parked.
  void save_time(pid_t thread);

  /// Call it in a restored process before its other threads start. It fails with -1 and errno.
  static int make_room(std::size_t thread_count);
  /// Each restored thread calls this for itself, after `make_room`.
  void restore() const;

 private:
  pid_t name_ = 0;
  os::Nanoseconds time_ = 0;
  rusage usage_{};
};

}  // namespace ductile::image
