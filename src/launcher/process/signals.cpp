#include "launcher/process/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <utility>

#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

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

}  // namespace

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
