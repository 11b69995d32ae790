#include "image/hooks/clocks.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <span>

#include "image/hooks/process_ids.hpp"
#include "image/hooks/thread_ids.hpp"
#include "image/hooks/timespecs.hpp"
#include "image/raw_calls.hpp"

namespace ductile::image {
namespace {

/// The id of a CPU clock, as Linux packs it. An owner of 0 stands for the caller.
struct CpuClock {
  static constexpr int of_thread = 4;
  /// The kind of a clock that counts nanoseconds. The other kinds count ticks, or belong to a device.
  static constexpr int precise = 2;
  static constexpr int of_device = 3;

  static CpuClock unpack(clockid_t id) {
    if (id >= 0) {
      return {0, id == CLOCK_THREAD_CPUTIME_ID ? of_thread | precise : precise};
    }
    return {~(id >> 3), id & 7};
  }
  clockid_t pack() const { return ~owner * 8 + kind; }

  pid_t owner = 0;
  int kind = 0;
};

/// The id of a thread's CPU clock contains the thread's id. A program may keep that clock id across restarts,
/// after which the kernel may give the number to another thread. So the program sees a stable name in its
/// place: the thread's first id, and in the bits above it the restart count at that time.
constexpr int thread_id_bits = 22;
constexpr unsigned restart_counts_in_names = 64;

pid_t name_for_new_thread(pid_t id) {
  return id | static_cast<pid_t>(restart_count() % restart_counts_in_names) << thread_id_bits;
}

/// 0 until the thread has been restored.
[[gnu::tls_model("initial-exec")]] constinit thread_local pid_t own_clock_name = 0;

struct ThreadOffsets {
  pid_t name = 0;
  pid_t id = 0;
  os::Nanoseconds time = 0;
  rusage usage{};
};

/// Only a restart writes these, while no thread of the program runs.
constinit struct {
  /// By clock id.
  std::array<os::Nanoseconds, CLOCK_BOOTTIME + 1> times;
  os::Nanoseconds downtime;
  rusage own_usage;
  rusage children_usage;
  tms used_ticks;
  clock_t ticks;
  std::span<ThreadOffsets> thread_room;
  std::atomic<std::size_t> thread_count;
} offsets{};

constinit struct {
  int (*clock_getres)(clockid_t, timespec*) = ::clock_getres;
  int (*getrusage)(int, rusage*) = ::getrusage;
  clock_t (*times)(tms*) = ::times;
} host{};

const ThreadOffsets* find_thread(pid_t ThreadOffsets::*key, pid_t value) {
  // A forked child's processor time starts from 0.
  if (value == 0 || !is_restored_process()) {
    return nullptr;
  }
  // If a restart falls between these two lines, the count may belong to a larger table than `room`.
  const std::span room = repeat_if_restarted([] { return offsets.thread_room; });
  const auto threads = room.first(std::min(offsets.thread_count.load(), room.size()));
  const auto found = std::ranges::find(threads, value, key);
  return found != threads.end() ? &*found : nullptr;
}

HostClock find_thread_clock(CpuClock clock) {
  const ThreadOffsets* thread =
      find_thread(&ThreadOffsets::name, clock.owner != 0 ? clock.owner : own_clock_name);
  if (thread == nullptr) {
    clock.owner &= (1 << thread_id_bits) - 1;
    thread = find_thread(&ThreadOffsets::id, clock.owner);
  }
  return thread != nullptr ? HostClock{CpuClock{thread->id, clock.kind}.pack(), thread->time}
                           : HostClock{clock.pack()};
}

HostClock find_process_clock(CpuClock clock) {
  clock.owner = real_pid_of(clock.owner);
  const bool is_restored = clock.owner == 0 ? is_restored_process() : clock.owner == restored_pid();
  return {clock.pack(), is_restored ? offsets.times[CLOCK_PROCESS_CPUTIME_ID] : 0};
}

os::Nanoseconds read_clock(int (*read)(clockid_t, timespec*), clockid_t clock) {
  timespec time{};
  read(clock, &time);
  return to_nanoseconds(time);
}

os::Nanoseconds read_on_host(clockid_t clock) {
  return read_clock(os::detail::host_clock_gettime, clock);
}

constexpr std::array usage_counters{&rusage::ru_minflt,  &rusage::ru_majflt, &rusage::ru_inblock,
                                    &rusage::ru_oublock, &rusage::ru_nvcsw,  &rusage::ru_nivcsw};
constexpr std::array tick_counters{&tms::tms_utime, &tms::tms_stime, &tms::tms_cutime, &tms::tms_cstime};

/// What must be added to the usage on this host to give `saved`.
rusage usage_offset(rusage saved, int who) {
  rusage here{};
  host.getrusage(who, &here);
  timersub(&saved.ru_utime, &here.ru_utime, &saved.ru_utime);
  timersub(&saved.ru_stime, &here.ru_stime, &saved.ru_stime);
  for (const auto counter : usage_counters) {
    saved.*counter -= here.*counter;
  }
  return saved;
}

void add_usage(rusage& usage, const rusage& offset) {
  timeradd(&usage.ru_utime, &offset.ru_utime, &usage.ru_utime);
  timeradd(&usage.ru_stime, &offset.ru_stime, &usage.ru_stime);
  usage.ru_maxrss = std::max(usage.ru_maxrss, offset.ru_maxrss);
  for (const auto counter : usage_counters) {
    usage.*counter += offset.*counter;
  }
}

clock_t job_clock() {
  timespec time{};
  return job_clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0
             ? to_nanoseconds(time) / (os::second / CLOCKS_PER_SEC)
             : -1;
}

int job_pthread_getcpuclockid(pthread_t thread, clockid_t* id) {
  return repeat_if_restarted([&] {
    const int error = original<job_pthread_getcpuclockid>(thread, id);
    if (error == 0 && is_restored_process()) {
      CpuClock clock = CpuClock::unpack(*id);
      const pid_t name = variable_of(thread, own_clock_name);
      clock.owner = name != 0 ? name : name_for_new_thread(kernel_id_of(thread, clock.owner));
      *id = clock.pack();
    }
    return error;
  });
}

[[gnu::noinline]] int read_restored_clock(clockid_t clock, timespec* time) {
  const int earlier_error = errno;
  return repeat_if_restarted([&] {
    errno = earlier_error;
    const HostClock here = find_host_clock(clock);
    const int result = os::detail::host_clock_gettime(here.id, time);
    if (result == 0 && here.offset != 0) {
      *time = to_timespec(to_nanoseconds(*time) + here.offset);
    }
    return result;
  });
}

}  // namespace

Redirections clock_redirections() {
  return {
      {"clock_gettime", job_clock_gettime, os::detail::host_clock_gettime},
      {"clock_getres", job_clock_getres, host.clock_getres},
      {"getrusage", job_getrusage, host.getrusage},
      {"times", job_times, host.times},
      redirect_to<job_clock>("clock"),
      redirect_to<job_pthread_getcpuclockid>("pthread_getcpuclockid"),
  };
}

bool is_cpu_clock(clockid_t clock) {
  return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID ||
         (clock < 0 && (clock & 3) != CpuClock::of_device);
}

HostClock find_host_clock(clockid_t clock) {
  if (restart_count() == 0) {
    return {clock};
  }
  if (is_cpu_clock(clock)) {
    const CpuClock parts = CpuClock::unpack(clock);
    const HostClock found =
        (parts.kind & CpuClock::of_thread) != 0 ? find_thread_clock(parts) : find_process_clock(parts);
    return {clock >= 0 ? clock : found.id, found.offset};
  }
  const auto index = static_cast<std::size_t>(clock == CLOCK_BOOTTIME_ALARM ? CLOCK_BOOTTIME : clock);
  return {clock, index < offsets.times.size() ? offsets.times[index] : 0};
}

os::Nanoseconds latest_downtime() {
  return offsets.downtime;
}

int job_clock_gettime(clockid_t clock, timespec* time) {
  if (restart_count() == 0) [[likely]] {
    const int result = os::detail::host_clock_gettime(clock, time);
    if (restart_count() == 0) [[likely]] {
      return result;
    }
  }
  return read_restored_clock(clock, time);
}

int job_clock_getres(clockid_t clock, timespec* resolution) {
  return repeat_if_restarted([&] { return host.clock_getres(find_host_clock(clock).id, resolution); });
}

int job_getrusage(int who, rusage* usage) {
  return repeat_if_restarted([&] {
    const int result = host.getrusage(who, usage);
    if (result != 0 || !is_restored_process()) {
      return result;
    }
    if (who != RUSAGE_THREAD) {
      add_usage(*usage, who == RUSAGE_SELF ? offsets.own_usage : offsets.children_usage);
    } else if (const ThreadOffsets* thread = find_thread(&ThreadOffsets::name, own_clock_name)) {
      add_usage(*usage, thread->usage);
    }
    return 0;
  });
}

clock_t job_times(tms* used) {
  return repeat_if_restarted([&] {
    const clock_t ticks = host.times(used);
    if (used != nullptr && is_restored_process()) {
      for (const auto counter : tick_counters) {
        used->*counter += offsets.used_ticks.*counter;
      }
    }
    return ticks + offsets.ticks;
  });
}

void SavedClocks::save() {
  for (std::size_t clock = 0; clock < times_.size(); ++clock) {
    times_[clock] = read_clock(job_clock_gettime, static_cast<clockid_t>(clock));
  }
  job_getrusage(RUSAGE_SELF, &own_usage_);
  job_getrusage(RUSAGE_CHILDREN, &children_usage_);
  ticks_ = job_times(&used_ticks_);
}

void SavedClocks::restore() const {
  // The job's clock restarts from the time that the agent noted, which is earlier than the time at which the
  // timers and these clocks were saved. Wait until it has caught up, or the restored timers would expire
  // early.
  os::Nanoseconds elapsed = os::now() - times_[CLOCK_MONOTONIC];
  if (elapsed < 0) {
    const timespec gap = to_timespec(std::min(-elapsed, os::second));
    ::nanosleep(&gap, nullptr);
    elapsed = 0;
  }
  const auto offset_to_saved = [this](clockid_t clock) { return times_[clock] - read_on_host(clock); };
  offsets.times[CLOCK_MONOTONIC] = os::clock_offset();
  offsets.times[CLOCK_MONOTONIC_COARSE] =
      std::max(os::clock_offset(), offset_to_saved(CLOCK_MONOTONIC_COARSE));
  offsets.times[CLOCK_MONOTONIC_RAW] = offset_to_saved(CLOCK_MONOTONIC_RAW) + elapsed;
  offsets.times[CLOCK_BOOTTIME] = offset_to_saved(CLOCK_BOOTTIME) + elapsed;
  offsets.downtime = std::max<os::Nanoseconds>(-offset_to_saved(CLOCK_REALTIME) - elapsed, 0);
  // The processor time that the restorer has used is not the job's.
  offsets.times[CLOCK_PROCESS_CPUTIME_ID] = offset_to_saved(CLOCK_PROCESS_CPUTIME_ID);
  offsets.own_usage = usage_offset(own_usage_, RUSAGE_SELF);
  offsets.children_usage = usage_offset(children_usage_, RUSAGE_CHILDREN);
  tms used{};
  offsets.ticks = ticks_ + elapsed / (os::second / ::sysconf(_SC_CLK_TCK)) - host.times(&used);
  for (const auto counter : tick_counters) {
    offsets.used_ticks.*counter = used_ticks_.*counter - used.*counter;
  }
  ++detail::restart_count;
}

void SavedThreadClocks::save_usage() {
  name_ = own_clock_name != 0 ? own_clock_name : name_for_new_thread(own_thread_id());
  job_getrusage(RUSAGE_THREAD, &usage_);
}

void SavedThreadClocks::save_time(pid_t thread) {
  const ThreadOffsets* earlier = find_thread(&ThreadOffsets::name, name_);
  time_ = read_on_host(CpuClock{thread, CpuClock::of_thread | CpuClock::precise}.pack()) +
          (earlier != nullptr ? earlier->time : 0);
}

int SavedThreadClocks::make_room(std::size_t thread_count) {
  offsets.thread_count = 0;
  if (thread_count > offsets.thread_room.size()) {
    // The old table stays mapped, since a thread may have been parked while it searched there.
    const std::size_t size = 2 * thread_count;
    void* room = ::mmap(nullptr, size * sizeof(ThreadOffsets), PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED) {
      return -1;
    }
    offsets.thread_room = {static_cast<ThreadOffsets*>(room), size};
  }
  return 0;
}

void SavedThreadClocks::restore() const {
  own_clock_name = name_;
  offsets.thread_room[offsets.thread_count++] = {name_, own_thread_id(),
                                                 time_ - read_on_host(CLOCK_THREAD_CPUTIME_ID),
                                                 usage_offset(usage_, RUSAGE_THREAD)};
}

}  // namespace ductile::image
