#include "image/hooks/signal_senders.hpp"

#include <array>
#include <atomic>
#include <utility>

#include "image/hooks/process_ids.hpp"

namespace ductile::image {
namespace {

using SiginfoHandler = void(int, siginfo_t*, void*);

constinit std::array<std::atomic<SiginfoHandler*>, NSIG> wrapped_handlers{};

/// Whether a rank's processes commonly send each other the signal. Most others come from the kernel, or are
/// Ductile's own.
bool is_sent_between_processes(int signal) {
  return signal == SIGCHLD || signal == SIGUSR1 || signal == SIGUSR2 || signal == SIGTERM ||
         signal == SIGINT || signal == SIGHUP || signal == SIGQUIT || signal == SIGCONT ||
         signal == SIGALRM || (signal >= SIGRTMIN && signal < SIGRTMAX - 1);
}

void handle_with_known_sender(int signal, siginfo_t* information, void* frame) {
  translate_sender(*information);
  wrapped_handlers[signal].load()(signal, information, frame);
}

bool needs_wrapper(const struct sigaction& action) {
  return (action.sa_flags & SA_SIGINFO) != 0 && action.sa_handler != SIG_DFL &&
         action.sa_handler != SIG_IGN && action.sa_sigaction != handle_with_known_sender;
}

int set_action(int signal, const struct sigaction* wanted, struct sigaction* earlier) {
  if (!is_sent_between_processes(signal)) {
    return original<set_action>(signal, wanted, earlier);
  }
  SiginfoHandler* const earlier_handler = wrapped_handlers[signal];
  struct sigaction action {};
  if (wanted != nullptr && has_known_pids() && needs_wrapper(*wanted)) {
    action = *wanted;
    wrapped_handlers[signal] = std::exchange(action.sa_sigaction, handle_with_known_sender);
    wanted = &action;
  }
  const int result = original<set_action>(signal, wanted, earlier);
  if (result == 0 && earlier != nullptr && earlier->sa_sigaction == handle_with_known_sender) {
    earlier->sa_sigaction = earlier_handler;
  }
  return result;
}

}  // namespace

Redirections signal_sender_redirections() {
  return {redirect_to<set_action>("sigaction")};
}

void wrap_signal_handlers() {
  for (int signal = 1; signal < NSIG && original<set_action> != nullptr; ++signal) {
    if (struct sigaction action{}; is_sent_between_processes(signal) &&
                                   set_action(signal, nullptr, &action) == 0 && needs_wrapper(action)) {
      set_action(signal, &action, nullptr);
    }
  }
}

void translate_sender(siginfo_t& information) {
  const int cause = information.si_code;
  if (cause == SI_USER || cause == SI_QUEUE || cause == SI_TKILL ||
      (information.si_signo == SIGCHLD && cause > 0)) {
    information.si_pid = known_pid_of(information.si_pid);
  }
}

}  // namespace ductile::image
