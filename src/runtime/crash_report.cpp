#include "runtime/crash_report.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csetjmp>
#include <csignal>

#include "base/error_of.hpp"
#include "image/raw_calls.hpp"
#include "os/stack_walk.hpp"
#include "runtime/raw_backtrace.hpp"

namespace ductile::runtime {
namespace {

constexpr Bytes crash_text_size = 16 * kibibyte;

constinit struct {
  int socket = -1;
  pid_t process = 0;
  /// A control::Backtraces message, packed in advance. Its last `crash_text_size` bytes take the text.
  os::Packet* packet = nullptr;
  /// The first thread that has crashed.
  std::atomic<pid_t> thread = 0;
  /// Not null while it unwinds its stack, which may be in ruins.
  sigjmp_buf* escape = nullptr;
  int timer = -1;
} crash;

/// The crashed thread may hold a lock that the unwinder needs.
void limit_time_of_handler() {
  sigevent expiry{};
  expiry.sigev_signo = SIGKILL;
  expiry.sigev_notify = SIGEV_SIGNAL;
  const itimerspec delay{.it_value = {.tv_sec = 5}};
  if (int timer = 0; image::call_kernel(SYS_timer_create, CLOCK_MONOTONIC, &expiry, &timer) == 0) {
    image::call_kernel(SYS_timer_settime, timer, 0, &delay, nullptr);
    crash.timer = timer;
  }
}

void on_crash(int signal, siginfo_t* information, void* frame);

/// If the crash was a call to an address with no code, rewinds the registers to the caller, so that the stack
/// can be unwound.
void leave_missing_function(mcontext_t& registers, std::uint64_t fault) {
#if defined(__x86_64__)
  if (static_cast<std::uint64_t>(registers.gregs[REG_RIP]) == fault) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    registers.gregs[REG_RIP] = *reinterpret_cast<const greg_t*>(registers.gregs[REG_RSP]) - 1;
    registers.gregs[REG_RSP] += sizeof(greg_t);
  }
#else
  registers.pc = registers.pc == fault ? registers.regs[30] - 4 : registers.pc;
#endif
}

/// It keeps the frames that it has found if the unwinder crashes in turn.
void take_backtrace_of_crash(Backtrace& backtrace, ucontext_t& frame, std::uint64_t fault) {
  const mcontext_t registers = frame.uc_mcontext;
  if (sigjmp_buf escape; sigsetjmp(escape, 1) == 0) {
    crash.escape = &escape;
    sigset_t faults;
    ::sigemptyset(&faults);
    ::sigaddset(&faults, SIGSEGV);
    struct sigaction action {};
    if (::sigaction(SIGSEGV, nullptr, &action) == 0 && action.sa_sigaction == on_crash) {
      ::pthread_sigmask(SIG_UNBLOCK, &faults, nullptr);
    }
    leave_missing_function(frame.uc_mcontext, fault);
    backtrace.take();
  }
  crash.escape = nullptr;
  frame.uc_mcontext = registers;
}

void send_crash(int signal, const siginfo_t& information, ucontext_t& frame) {
  const auto fault = information.si_code > 0 ? reinterpret_cast<std::uintptr_t>(information.si_addr) : 0;
  std::vector<std::byte>& bytes = crash.packet->bytes;
  BacktraceWriter text(
      {reinterpret_cast<char*>(bytes.data() + bytes.size() - crash_text_size), crash_text_size});
  text.print("! {:x} {:x}\n", signal, fault);
  Backtrace own;
  take_backtrace_of_crash(own, frame, signal == SIGSEGV ? fault : 0);
  error_of([&] {
    image::CaptureContext context;
    context.try_run([&] { text.add(context, {&own, 1}); });
  });
  ::send(crash.socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void on_crash(int signal, siginfo_t* information, void* frame) {
  if (crash.thread == image::own_thread_id()) {
    if (crash.escape != nullptr) {
      siglongjmp(*crash.escape, 1);
    }
  } else if (::getpid() == crash.process) {
    for (pid_t none = 0; !crash.thread.compare_exchange_strong(none, image::own_thread_id()); none = 0) {
      ::pause();
    }
    limit_time_of_handler();
    send_crash(signal, *information, *static_cast<ucontext_t*>(frame));
    // Writing a core file may take longer than the time limit.
    image::call_kernel(SYS_timer_delete, crash.timer);
  }
  // The signal comes again as the handler returns, so a core file shows the place and the cause.
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
  std::signal(signal, SIG_DFL);
  image::call_kernel(SYS_rt_tgsigqueueinfo, os::real_pid(), image::own_thread_id(), signal, information);
}

/// An overflow leaves no room on the thread's own stack.
void provide_signal_stack() {
  constexpr Bytes size = 256 * kibibyte;
  stack_t stack{};
  if (::sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
             .ss_size = size};
    if (stack.ss_sp != MAP_FAILED) {
      ::sigaltstack(&stack, nullptr);
    }
  }
}

}  // namespace

void report_crashes(const AgentLink& link) {
  crash.socket = link.socket().get();
  crash.process = ::getpid();
  crash.packet = new os::Packet(
      control::pack(control::FromRank(control::Backtraces{std::string(crash_text_size, '\0')})));
  os::prepare_to_inspect_from_signals();
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      if (signal == SIGSEGV) {
        provide_signal_stack();
      }
      action.sa_sigaction = on_crash;
      action.sa_flags = SA_SIGINFO | SA_ONSTACK;
      ::sigfillset(&action.sa_mask);
      ::sigaction(signal, &action, nullptr);
    }
  }
}

}  // namespace ductile::runtime
