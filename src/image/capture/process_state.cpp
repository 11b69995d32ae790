#include "image/capture/process_state.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "image/hooks/mutexes.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/words.hpp"
#include "os/processor.hpp"

namespace ductile::image {
namespace {

/// The limits that a program raises for itself. The others are the new host's business.
constexpr std::array program_limits{RLIMIT_STACK, RLIMIT_NOFILE, RLIMIT_CORE};

void refuse_children(Workshop& workshop, const ParkedThread* threads) {
  siginfo_t ignored{};
  if (::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) {
    return;
  }
  for (; threads != nullptr; threads = threads->next) {
    if (const auto child =
            Words(workshop.read_file(ShortPath("/proc/self/task/{}/children", threads->id))).number()) {
      workshop.give_up_for_now("it has a child process, '{}' with pid {}",
                               Words(workshop.read_file(ShortPath("/proc/./{}/comm", child))).word(), child);
    }
  }
  workshop.give_up_for_now("it has a child process");
}

std::uint64_t read_signal_set(Workshop& workshop, const char* path, std::string_view label) {
  std::uint64_t set = 0;
  workshop.read_lines(path, [&](std::string_view line) {
    set = line.starts_with(label) ? Words(line).skip_words(1).number(16) : set;
  });
  return set;
}

pid_t new_id_of(pid_t old_id, const ParkedThread* threads) {
  while (threads != nullptr && threads->id != old_id) {
    threads = threads->next;
  }
  return threads != nullptr ? threads->new_id : 0;
}

}  // namespace

void ProcessState::save(Workshop& workshop, Writer& writer, ParkedThread* threads) {
  refuse_children(workshop, threads);
  refuse_unrestorable_mutexes(workshop);
  pid_ = ::getpid();
  save_layout(workshop);
  save_directory(workshop, writer);
  // A timer that expires between these two leaves its signal pending, rather than being lost.
  save_timers(workshop);
  pending_signals_ = read_signal_set(workshop, "/proc/self/status", "ShdPnd:");
  for (ParkedThread* thread = threads; thread != nullptr; thread = thread->next) {
    thread->clocks.save_time(thread->id);
    thread->pending_signals =
        read_signal_set(workshop, ShortPath("/proc/self/task/{}/status", thread->id), "SigPnd:");
  }
  save_signals_of_timers(workshop, threads);
  for (std::size_t index = 0; index < actions_.size(); ++index) {
    ::syscall(SYS_rt_sigaction, index + 1, nullptr, &actions_[index], sizeof actions_[index].mask);
  }
  for (const auto resource : program_limits) {
    ::getrlimit(resource, &limits_[resource]);
  }
  creation_mask_ = ::umask(0);
  ::umask(creation_mask_);
}

/// A thread takes its own signals before the process's, so it copies only numbers that just one of them has.
void ProcessState::save_signals_of_timers(Workshop& workshop, ParkedThread* threads) {
  std::uint64_t of_timers = 0;
  for (const Timer& timer : timers_) {
    of_timers |=
        timer.event.sigev_notify != SIGEV_NONE ? std::uint64_t{1} << (timer.event.sigev_signo - 1) : 0;
  }
  const auto take_over = [&](std::uint64_t& pending, std::uint64_t excluded) {
    // Each timer queues one at most, and the program may have queued some of the same number.
    const std::uint64_t numbers = pending & of_timers & ~excluded;
    const std::size_t room = numbers != 0 ? timers_.size() + 32 : 0;
    pending &= ~numbers;
    return QueuedSignals{
        numbers, {std::pmr::polymorphic_allocator<siginfo_t>(&workshop.lasting()).allocate(room), room}};
  };
  const std::uint64_t of_process = pending_signals_;
  for (ParkedThread* thread = threads; thread != nullptr; thread = thread->next) {
    if (thread->is_saver) {
      queued_signals_ = take_over(pending_signals_, thread->pending_signals);
      queued_signals_.copy(QueuedSignals::Target::process);
    } else if (thread->queued_signals = take_over(thread->pending_signals, of_process);
               thread->queued_signals.numbers != 0) {
      have_signals_copied(*thread);
    }
  }
}

void ProcessState::save_layout(Workshop& workshop) {
  Words fields = fields_of_stat(workshop.read_file("/proc/self/stat"));
  layout_.start_code = fields.skip_words(23).number();
  layout_.end_code = fields.number();
  layout_.start_stack = fields.number();
  layout_.start_data = fields.skip_words(16).number();
  for (auto* field : {&layout_.end_data, &layout_.start_brk, &layout_.arg_start, &layout_.arg_end,
                      &layout_.env_start, &layout_.env_end}) {
    *field = fields.number();
  }
  layout_.brk = ::syscall(SYS_brk, 0);
  const std::string_view vector = workshop.read_file("/proc/self/auxv");
  layout_.auxv = reinterpret_cast<__u64*>(const_cast<char*>(vector.data()));
  layout_.auxv_size = static_cast<std::uint32_t>(vector.size());
  layout_.exe_fd = ~0U;
}

void ProcessState::save_directory(Workshop& workshop, Writer& writer) {
  std::array<char, PATH_MAX> path{};
  workshop.check(::syscall(SYS_getcwd, path.data(), path.size()), "find its working directory");
  directory_ = workshop.keep(path.data());
  writer.add_file(measure_file(workshop, directory_, Access::read), directory_);
}

/// Each timer reads like "ID: 0 signal: 14/0000000000000000 notify: signal/pid.4711 ClockID: 1".
void ProcessState::save_timers(Workshop& workshop) {
  for (int which = 0; which < 3; ++which) {
    ::syscall(SYS_getitimer, which, &interval_timers_[which]);
  }
  List<Timer> timers(&workshop.lasting());
  for (Words words(workshop.read_file("/proc/self/timers")); words.find("ID:");) {
    Timer timer{.id = static_cast<int>(words.number())};
    timer.event.sigev_signo = static_cast<int>(words.after("signal:").number());
    timer.event.sigev_value.sival_ptr = reinterpret_cast<void*>(words.number(16));
    const std::string_view notice = words.after("notify:").word();
    timer.event.sigev_notify = notice.starts_with("none") ? SIGEV_NONE : SIGEV_SIGNAL;
    if (Words target(notice); target.find("/tid.")) {
      timer.event.sigev_notify = SIGEV_THREAD_ID;
      timer.event._sigev_un._tid = static_cast<pid_t>(target.number());
    }
    timer.clock = static_cast<clockid_t>(words.after("ClockID:").number());
    // A negative clock counts processor time, and all but the process's own name a thread or a pid.
    if (timer.clock < 0 && (timer.clock >> 3 != -1 || (timer.clock & 4) != 0)) {
      workshop.give_up("it has a timer on the processor time of a thread or of another process");
    }
    ::syscall(SYS_timer_gettime, timer.id, &timer.setting);
    timers.push_back(timer);
  }
  std::ranges::sort(timers, {}, &Timer::id);
  timers_ = timers;
}

void ProcessState::restore(Workshop& workshop) const {
  note_former_pid(pid_);
  clocks_.restore();
  workshop.check(::prctl(PR_SET_MM, PR_SET_MM_MAP, &layout_, sizeof layout_, 0), "restore the heap's bounds");
  workshop.check(::chdir(directory_.data()), "enter", directory_);
  ::umask(creation_mask_);
  for (std::size_t index = 0; index < actions_.size(); ++index) {
    ::syscall(SYS_rt_sigaction, index + 1, &actions_[index], nullptr, sizeof actions_[index].mask);
  }
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  os::enable_fencing_other_threads();
}

void ProcessState::restore_timer(Workshop& workshop, Timer timer, const ParkedThread* threads) {
  if (timer.event.sigev_notify == SIGEV_THREAD_ID) {
    timer.event._sigev_un._tid = new_id_of(timer.event._sigev_un._tid, threads);
    timer.event.sigev_notify = timer.event._sigev_un._tid != 0 ? SIGEV_THREAD_ID : SIGEV_NONE;
  }
  // The kernel numbers a process's timers in turn.
  for (int id = -1; id != timer.id;) {
    workshop.check(::syscall(SYS_timer_create, timer.clock, &timer.event, &id), "create a timer");
    if (id > timer.id) {
      workshop.give_up("cannot give a timer its old id, {}", timer.id);
    } else if (id < timer.id) {
      ::syscall(SYS_timer_delete, id);
    }
  }
  ::syscall(SYS_timer_settime, timer.id, 0, &timer.setting, nullptr);
}

void ProcessState::restore_timers_and_limits(Workshop& workshop, const ParkedThread* threads) const {
  for (const Timer& timer : timers_) {
    restore_timer(workshop, timer, threads);
  }
  for (int which = 0; which < 3; ++which) {
    itimerval setting = interval_timers_[which];
    // One that has expired is wound up again only when its signal is taken.
    setting.it_value = timerisset(&setting.it_value) ? setting.it_value : setting.it_interval;
    ::syscall(SYS_setitimer, which, &setting, nullptr);
  }
  for (int signal = 1; signal <= 64; ++signal) {
    if ((pending_signals_ >> (signal - 1) & 1) != 0) {
      ::kill(::getpid(), signal);
    }
  }
  queued_signals_.queue(QueuedSignals::Target::process);
  for (const auto resource : program_limits) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limits_[resource].rlim_cur, limit.rlim_max);
    ::setrlimit(resource, &limit);
  }
}

}  // namespace ductile::image
