#include "runtime/backtraces.hpp"

#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <csetjmp>
#include <csignal>

#include "base/error_of.hpp"
#include "image/capture/parking.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/stack_walk.hpp"

namespace ductile::runtime {
namespace {

struct Backtrace {
  /// In a signal handler: notes the frames that the signal has interrupted.
  void take() {
    depth = 0;
    const auto step = [](_Unwind_Context* context, void* state) {
      Backtrace& self = *static_cast<Backtrace*>(state);
      int is_interrupted = 0;
      const std::uintptr_t code = ::_Unwind_GetIPInfo(context, &is_interrupted);
      if (code != 0 && (is_interrupted != 0 || self.depth > 0)) {
        // A return address may be that of the next function.
        self.room[self.depth++] = is_interrupted != 0 ? code : code - 1;
      }
      return self.depth < self.room.size() ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    ::_Unwind_Backtrace(step, this);
  }

  std::span<const std::uintptr_t> frames() const { return std::span(room).first(depth); }

  std::atomic<pid_t> thread = 0;
  std::size_t depth = 0;
  std::array<std::uintptr_t, 64> room{};
};

/// Writes the text of control::Backtraces, as far as there is room. It allocates nothing.
class BacktraceWriter {
 public:
  explicit BacktraceWriter(std::span<char> room) : room_(room) {}

  template <class... Arguments>
  void print(fmt::format_string<Arguments...> format, Arguments... arguments) {
    const auto result =
        fmt::vformat_to_n(room_.data(), room_.size(), format, fmt::make_format_args(arguments...));
    room_ = room_.subspan(std::min(result.size, room_.size()));
  }

  void add(image::CaptureContext& context, std::span<const Backtrace> threads) {
    for (const Backtrace& thread : threads) {
      print("@");
      for (const std::uintptr_t frame : thread.frames()) {
        print(" {:x}", frame);
      }
      print("\n");
    }
    context.read_lines("/proc/self/maps", [&](std::string_view line) {
      const std::uint64_t start = image::TextScanner(line).number(16);
      const std::uint64_t end = image::TextScanner(line.substr(line.find('-') + 1)).number(16);
      const auto has_frame_here = [&](const Backtrace& thread) {
        return std::ranges::any_of(thread.frames(),
                                   [&](std::uintptr_t code) { return code >= start && code < end; });
      };
      std::ranges::any_of(threads, has_frame_here) ? print("{}\n", line) : void();
    });
  }

 private:
  std::span<char> room_;
};

constinit std::span<Backtrace> thread_backtraces;

/// Parking may take several attempts, so a thread may come here more than once.
bool take_own_backtrace(const ucontext_t& /*frame*/, int /*signal*/) {
  const pid_t self = image::own_thread_id();
  for (Backtrace& place : thread_backtraces) {
    if (pid_t owner = 0; place.thread.compare_exchange_strong(owner, self) || owner == self) {
      place.take();
      break;
    }
  }
  return true;
}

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
    crash.escape != nullptr ? siglongjmp(*crash.escape, 1) : void();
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
    stack.ss_sp != MAP_FAILED ? ::sigaltstack(&stack, nullptr) : 0;
  }
}

}  // namespace

control::Backtraces take_backtraces() {
  // A thread that is late may still write to its place, so this is never freed.
  constexpr std::size_t most_threads = 256;
  if (thread_backtraces.empty()) {
    os::prepare_to_inspect_from_signals();
    thread_backtraces = {new Backtrace[most_threads], most_threads};
  }
  for (Backtrace& place : thread_backtraces) {
    place.thread = 0;
    place.depth = 0;
  }
  control::Backtraces backtraces{std::string(mebibyte / 2, '\0')};
  error_of([&] {
    image::CaptureContext context;
    context.try_run([&] { image::park_other_threads(context, take_own_backtrace); });
    image::release_threads();
    const auto end =
        std::ranges::find_if(thread_backtraces, [](const Backtrace& place) { return place.thread == 0; });
    context.try_run([&] { BacktraceWriter(backtraces.text).add(context, {thread_backtraces.begin(), end}); });
  });
  backtraces.text.resize(std::min(backtraces.text.size(), backtraces.text.find('\0')));
  return backtraces;
}

void report_crashes(const AgentLink& link) {
  crash.socket = link.socket().get();
  crash.process = ::getpid();
  crash.packet = new os::Packet(
      control::pack(control::FromRank(control::Backtraces{std::string(crash_text_size, '\0')})));
  os::prepare_to_inspect_from_signals();
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action {};
    if (::sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
      signal == SIGSEGV ? provide_signal_stack() : void();
      action.sa_sigaction = on_crash;
      action.sa_flags = SA_SIGINFO | SA_ONSTACK;
      ::sigfillset(&action.sa_mask);
      ::sigaction(signal, &action, nullptr);
    }
  }
}

}  // namespace ductile::runtime
