#pragma once

// A restored process has the monotonic clocks of another host, and has used no processor time. The functions
// that read those clocks are redirected, and add what makes them go on from the checkpoint. What the program
// sees is the job's time, and what the kernel sees is the host's. The wall clock is left true.

#include <sys/resource.h>
#include <sys/times.h>

#include <array>
#include <atomic>
#include <ctime>
#include <vector>

#include "image/hooks/redirection.hpp"
#include "os/clock.hpp"

namespace ductile::image {

void add_clock_redirections(std::vector<Redirection>& redirections);

namespace detail {
inline constinit std::atomic<unsigned> restart_count{0};
}

/// How many restarts lie behind this process, or behind the one that forked it.
inline unsigned restart_count() {
  return detail::restart_count.load(std::memory_order_relaxed);
}

/// Repeats `work` until no restart has fallen within it, so that all it has seen was of one host.
template <class Work>
auto on_one_host(Work work) {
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

/// By how much the latest restart has put the wall clock further ahead of the job's time. It is not negative.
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
  /// For a restored process that has its os::clock_offset, and only its first thread.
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
  /// For the thread itself, as it parks.
  void save_usage();
  /// For the saver, once no thread that could read this one's clock is running.
  void save_time(pid_t thread);

  /// For a restored process, before its other threads start. It fails with -1 and errno.
  static int make_room(std::size_t thread_count);
  /// Then for each thread itself.
  void restore() const;

 private:
  pid_t name_ = 0;
  os::Nanoseconds time_ = 0;
  rusage usage_{};
};

}  // namespace ductile::image
