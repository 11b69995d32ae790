#include "image/capture/process_state.hpp"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "image/hooks/process_ids.hpp"
#include "image/hooks/signal_senders.hpp"
#include "image/text_scanner.hpp"
#include "os/processor.hpp"

namespace ductile::image {
namespace {

/// The limits that a program may raise for itself, and that are therefore restored. The others stay as the
/// new host sets them.
constexpr std::array program_limits{RLIMIT_STACK, RLIMIT_NOFILE, RLIMIT_CORE};

std::uint64_t read_signal_set(CaptureContext& context, const char* path, std::string_view label) {
  std::uint64_t set = 0;
  context.read_lines(path, [&](std::string_view line) {
    set = line.starts_with(label) ? TextScanner(line).skip_words(1).number(16) : set;
  });
  return set;
}

}  // namespace

void ProcessState::save(CaptureContext& context, ImageWriter& writer, ParkedThread* threads) {
  save_children(context, writer, threads);
  writer.header().pid = known_pid_of(os::real_pid());
  writer.header().takes_more_registers = cpu::prepare_for_more_registers() ? 1 : 0;
  cpu::note_register_layout();
  save_layout(context);
  save_directory(context, writer);
  // A timer that expires between these two leaves its signal pending, rather than being lost.
  save_timers(context);
  pending_signals_ = read_signal_set(context, "/proc/self/status", "ShdPnd:");
  for (ParkedThread* thread = threads; thread != nullptr; thread = thread->next) {
    if (thread->mutexes.has_unlisted) {
      context.fail_transiently("its thread {} holds more than 16 mutexes with a priority protocol",
                               thread->id);
    }
    thread->clocks.save_time(thread->id);
    thread->pending_signals =
        read_signal_set(context, ShortPath("/proc/self/task/{}/status", thread->id), "SigPnd:");
  }
  save_signals_of_timers(context, threads);
  for (std::size_t index = 0; index < actions_.size(); ++index) {
    ::syscall(SYS_rt_sigaction, index + 1, nullptr, &actions_[index], sizeof actions_[index].mask);
  }
  for (const auto resource : program_limits) {
    ::getrlimit(resource, &limits_[resource]);
  }
  creation_mask_ = ::umask(0);
  ::umask(creation_mask_);
  context.check(cpu::read_process_registers(writer.header().registers),
                "read its keys for pointer authentication, which needs ptrace");
}

void ProcessState::save_children(CaptureContext& context, const ImageWriter& writer,
                                 const ParkedThread* threads) {
  CaptureVector<EndedChild> ended(&context.saved_memory());
  for (; threads != nullptr; threads = threads->next) {
    TextScanner children(context.read_file(ShortPath("/proc/self/task/{}/children", threads->id)));
    while (const auto child = static_cast<pid_t>(children.number())) {
      siginfo_t end{};
      call_kernel(SYS_waitid, P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT | __WALL);
      if (end.si_pid == child) {
        ended.push_back(
            {known_pid_of(child), end.si_code == CLD_EXITED ? end.si_status << 8 : end.si_status});
      } else if (writer.staging().has_relatives == 0) {
        context.fail_transiently("it has a child process, '{}' with pid {}",
                                 TextScanner(context.read_file(ShortPath("/proc/./{}/comm", child))).word(),
                                 child);
      }
    }
  }
  ended_children_ = ended;
}

void ProcessState::restore_child(CaptureContext& context, EndedChild child) {
  const long pid = call_kernel(SYS_clone, SIGCHLD);
  if (pid == 0 && WIFSIGNALED(child.wait_status)) {
    const int signal = WTERMSIG(child.wait_status);
    const cpu::SignalAction by_default;
    const std::uint64_t only_that = std::uint64_t{1} << (signal - 1);
    call_kernel(SYS_prctl, PR_SET_DUMPABLE, 0);
    call_kernel(SYS_rt_sigaction, signal, &by_default, nullptr, sizeof only_that);
    call_kernel(SYS_kill, os::real_pid(), signal);
    call_kernel(SYS_rt_sigprocmask, SIG_UNBLOCK, &only_that, nullptr, sizeof only_that);
  }
  if (pid == 0) {
    call_kernel(SYS_exit_group, WEXITSTATUS(child.wait_status));
  }
  errno = static_cast<int>(-pid);
  context.check(pid, "start a process");
  siginfo_t ignored{};
  call_kernel(SYS_waitid, P_PID, pid, &ignored, WEXITED | WNOWAIT);
  add_known_pid(child.known_pid, static_cast<pid_t>(pid));
}

/// Saves the pending signals of timers with their values. sigtimedwait does not tell a thread's signal from
/// the process's, so a number is copied only if it is pending for just one of the two.
void ProcessState::save_signals_of_timers(CaptureContext& context, ParkedThread* threads) {
  std::uint64_t of_timers = 0;
  for (const Timer& timer : timers_) {
    of_timers |=
        timer.event.sigev_notify != SIGEV_NONE ? std::uint64_t{1} << (timer.event.sigev_signo - 1) : 0;
  }
  const auto take_over = [&](std::uint64_t& pending, std::uint64_t excluded) {
    // Each timer queues at most one signal, and the program may have queued some of the same number.
    const std::uint64_t numbers = pending & of_timers & ~excluded;
    const std::size_t room = numbers != 0 ? timers_.size() + 32 : 0;
    pending &= ~numbers;
    return QueuedSignals{
        numbers, {std::pmr::polymorphic_allocator<siginfo_t>(&context.saved_memory()).allocate(room), room}};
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

void ProcessState::save_layout(CaptureContext& context) {
  TextScanner fields = fields_of_stat(context.read_file("/proc/self/stat"));
  layout_.start_code = fields.skip_words(23).number();
  layout_.end_code = fields.number();
  layout_.start_stack = fields.number();
  layout_.start_data = fields.skip_words(16).number();
  for (auto* field : {&layout_.end_data, &layout_.start_brk, &layout_.arg_start, &layout_.arg_end,
                      &layout_.env_start, &layout_.env_end}) {
    *field = fields.number();
  }
  layout_.brk = ::syscall(SYS_brk, 0);
  const std::string_view vector = context.read_file("/proc/self/auxv");
  layout_.auxv = reinterpret_cast<__u64*>(const_cast<char*>(vector.data()));
  layout_.auxv_size = static_cast<std::uint32_t>(vector.size());
  layout_.exe_fd = ~0U;
}

void ProcessState::save_directory(CaptureContext& context, ImageWriter& writer) {
  std::array<char, PATH_MAX> path{};
  context.check(::syscall(SYS_getcwd, path.data(), path.size()), "find its working directory");
  directory_ = context.copy_string(path.data());
  writer.add_file(measure_file(context, directory_, FileAccess::read), directory_);
}

/// Each timer reads like "ID: 0 signal: 14/0000000000000000 notify: signal/pid.4711 ClockID: 1".
void ProcessState::save_timers(CaptureContext& context) {
  for (int which = 0; which < 3; ++which) {
    ::syscall(SYS_getitimer, which, &interval_timers_[which]);
  }
  CaptureVector<Timer> timers(&context.saved_memory());
  for (TextScanner words(context.read_file("/proc/self/timers")); words.find("ID:");) {
    Timer timer{.id = static_cast<int>(words.number())};
    timer.event.sigev_signo = static_cast<int>(words.after("signal:").number());
    timer.event.sigev_value.sival_ptr = reinterpret_cast<void*>(words.number(16));
    const std::string_view notice = words.after("notify:").word();
    timer.event.sigev_notify = notice.starts_with("none") ? SIGEV_NONE : SIGEV_SIGNAL;
    if (TextScanner target(notice); target.find("/tid.")) {
      timer.event.sigev_notify = SIGEV_THREAD_ID;
      timer.event._sigev_un._tid = static_cast<pid_t>(target.number());
    }
    timer.clock = static_cast<clockid_t>(words.after("ClockID:").number());
    // A negative id is a CPU clock. Apart from that of the process itself, each contains a thread's id or a
    // pid, which a restart changes.
    if (timer.clock < 0 && (timer.clock >> 3 != -1 || (timer.clock & 4) != 0)) {
      context.fail("it has a timer on the processor time of a thread or of another process");
    }
    ::syscall(SYS_timer_gettime, timer.id, &timer.setting);
    timers.push_back(timer);
  }
  std::ranges::sort(timers, {}, &Timer::id);
  timers_ = timers;
}

void ProcessState::restore(CaptureContext& context, const TreeState& tree) const {
  take_pids_from(tree);
  for (const EndedChild& child : ended_children_) {
    restore_child(context, child);
  }
  cpu::adapt_to_registers();
  clocks_.restore();
  context.check(::prctl(PR_SET_MM, PR_SET_MM_MAP, &layout_, sizeof layout_, 0), "restore the heap's bounds");
  ::umask(creation_mask_);
  for (std::size_t index = 0; index < actions_.size(); ++index) {
    ::syscall(SYS_rt_sigaction, index + 1, &actions_[index], nullptr, sizeof actions_[index].mask);
  }
  wrap_signal_handlers();
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  ::setrlimit(RLIMIT_NOFILE, &descriptors);
  os::enable_fencing_other_threads();
}

void ProcessState::enter_directory(CaptureContext& context) const {
  context.check(::chdir(directory_.data()), "enter", directory_);
}

void ProcessState::restore_timer(CaptureContext& context, Timer timer, const ParkedThread* threads) {
  if (timer.event.sigev_notify == SIGEV_THREAD_ID) {
    const ParkedThread* target = find_parked(threads, timer.event._sigev_un._tid);
    timer.event._sigev_un._tid = target != nullptr ? target->new_id : 0;
    timer.event.sigev_notify = timer.event._sigev_un._tid != 0 ? SIGEV_THREAD_ID : SIGEV_NONE;
  }
  // The kernel numbers a process's timers in turn, so create and delete timers until the old id comes up.
  for (int id = -1; id != timer.id;) {
    context.check(::syscall(SYS_timer_create, timer.clock, &timer.event, &id), "create a timer");
    if (id > timer.id) {
      context.fail("cannot give a timer its old id, {}", timer.id);
    } else if (id < timer.id) {
      ::syscall(SYS_timer_delete, id);
    }
  }
  ::syscall(SYS_timer_settime, timer.id, 0, &timer.setting, nullptr);
}

void ProcessState::restore_timers_and_limits(CaptureContext& context, const ParkedThread* threads) const {
  for (const Timer& timer : timers_) {
    restore_timer(context, timer, threads);
  }
  for (int which = 0; which < 3; ++which) {
    itimerval setting = interval_timers_[which];
    // An expired timer reads as 0, since the kernel rearms it only when its signal is taken.
    setting.it_value = timerisset(&setting.it_value) ? setting.it_value : setting.it_interval;
    ::syscall(SYS_setitimer, which, &setting, nullptr);
  }
  for (int signal = 1; signal <= 64; ++signal) {
    if ((pending_signals_ >> (signal - 1) & 1) != 0) {
      call_kernel(SYS_kill, os::real_pid(), signal);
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
