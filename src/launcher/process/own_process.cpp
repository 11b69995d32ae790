#include "launcher/process/own_process.hpp"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <utility>

#include "base/error.hpp"
#include "base/variables.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

/// Each rank takes two pipes for its output, and two descriptors of its socket.
constexpr rlim_t descriptors_per_rank = 4;
constexpr rlim_t own_descriptors = 32;

rlimit raise_descriptor_limit(std::uint32_t ranks) {
  rlimit inherited{};
  os::check(::getrlimit(RLIMIT_NOFILE, &inherited), "read the limit on open files");
  const rlim_t needed = own_descriptors + descriptors_per_rank * ranks;
  if (inherited.rlim_max < needed) {
    fail(ErrorClass::other, "{} ranks need {} open files, but the hard limit (ulimit -Hn) is {}", ranks,
         needed, inherited.rlim_max);
  }
  const rlimit raised{inherited.rlim_max, inherited.rlim_max};
  os::check(::setrlimit(RLIMIT_NOFILE, &raised), "raise the limit on open files");
  return inherited;
}

bool is_ignored(int signal) {
  struct sigaction action {};
  ::sigaction(signal, nullptr, &action);
  return action.sa_handler == SIG_IGN;
}

sigset_t watched_signals(std::optional<int> checkpoint_signal) {
  sigset_t signals;
  ::sigemptyset(&signals);
  // A shell without job control starts background commands with SIGINT ignored, and yet whoever sends it to
  // the launcher means it.
  for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, checkpoint_signal.value_or(SIGTERM)}) {
    ::sigaddset(&signals, signal);
  }
  for (const int signal : {SIGHUP, SIGQUIT, SIGTSTP}) {
    if (!is_ignored(signal)) {
      ::sigaddset(&signals, signal);
    }
  }
  return signals;
}

os::Descriptor open_signal_descriptor(std::optional<int> checkpoint_signal) {
  const sigset_t signals = watched_signals(checkpoint_signal);
  return os::Descriptor(os::check(::signalfd(-1, &signals, SFD_CLOEXEC), "watch for signals"));
}

/// Returns the previous mask.
sigset_t block_watched_signals(std::optional<int> checkpoint_signal) {
  sigset_t blocked = watched_signals(checkpoint_signal);
  // With these blocked, a write to a closed pipe or a read from the background fails, and does no more.
  ::sigaddset(&blocked, SIGPIPE);
  ::sigaddset(&blocked, SIGTTIN);
  sigset_t previous{};
  ::sigprocmask(SIG_BLOCK, &blocked, &previous);
  // If SIGCHLD were ignored, the kernel would discard the ranks' statuses. If SIGINT were, the ranks would
  // inherit that.
  ::signal(SIGCHLD, SIG_DFL);
  ::signal(SIGINT, SIG_DFL);
  return previous;
}

}  // namespace

void fill_standard_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (::fcntl(stream, F_GETFD) < 0) {
      os::check(::open("/dev/null", O_RDWR), "open /dev/null");
    }
  }
}

std::string find_in_own_lib(std::string_view name, int access_mode) {
  std::string path =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / "lib" / name;
  if (::access(path.c_str(), access_mode) != 0) {
    fail(ErrorClass::other, "'{}' is missing; keep Ductile's bin and lib directories side by side", path);
  }
  return path;
}

Environment own_environment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const char* equals = std::strchr(*entry, '=')) {
      environment.emplace(std::string(*entry, equals - *entry), equals + 1);
    }
  }
  return environment;
}

Environment environment_for_ranks() {
  Environment environment = own_environment();
  for (const Variable& variable : variables::for_flags) {
    environment.erase(variable.name);
  }
  return environment;
}

std::string path_of_ductile() {
  return std::filesystem::read_symlink("/proc/self/exe").replace_filename("ductile");
}

void leave_parent(int last_descriptor) {
  os::close_descriptors_from(last_descriptor + 1);
  if (os::check(::fork(), "start a process", os::Attempted::new_task) != 0) {
    ::_exit(0);
  }
}

InheritedState prepare_own_process(std::uint32_t ranks, std::optional<int> checkpoint_signal) {
  return {.signal_mask = block_watched_signals(checkpoint_signal),
          .descriptor_limit = raise_descriptor_limit(ranks)};
}

SignalWatch::SignalWatch(EventLoop& loop, std::optional<int> checkpoint_signal,
                         std::function<void(int)> received)
    : signals_(open_signal_descriptor(checkpoint_signal)),
      watch_(loop, signals_.get(), [this, received = std::move(received)] {
        signalfd_siginfo info{};
        if (::read(signals_.get(), &info, sizeof info) == sizeof info) {
          received(static_cast<int>(info.ssi_signo));
        }
      }) {}

void suspend_own_process() {
  sigset_t stop;
  ::sigemptyset(&stop);
  ::sigaddset(&stop, SIGTSTP);
  ::raise(SIGTSTP);
  ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
  ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);
}

}  // namespace ductile::launcher
