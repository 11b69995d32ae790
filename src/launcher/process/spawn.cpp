#include "launcher/process/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "base/error.hpp"
#include "launcher/command_error.hpp"
#include "os/system_error.hpp"

namespace ductile::launcher {
namespace {

std::vector<char*> pointers_to(const Words& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

Words assignments_of(const Environment& environment) {
  Words assignments;
  for (const auto& [name, value] : environment) {
    assignments.push_back(fmt::format("{}={}", name, value));
  }
  return assignments;
}

std::vector<cpu_set_t> mask_of(const Processors& processors) {
  std::vector<cpu_set_t> mask(processors.empty() ? 0 : processors.back() / CPU_SETSIZE + 1);
  for (const unsigned processor : processors) {
    CPU_SET_S(processor, mask.size() * sizeof(cpu_set_t), mask.data());
  }
  return mask;
}

/// The child borrows the launcher's memory until exec, which spares copying it. So all is prepared here, and
/// the child makes only system calls.
struct Child {
  const Recipe& recipe;
  const std::array<int, 3>& streams;
  const Inheritance& inheritance;
  std::vector<char*> arguments;
  std::vector<char*> variables;
  std::vector<cpu_set_t> mask;
  pid_t parent = ::getpid();
  volatile int error = 0;
  volatile bool reached_exec = false;

  bool prepare() const {
    if (::setpgid(0, 0) < 0 || ::prctl(PR_SET_PDEATHSIG, recipe.death_signal) < 0 || ::getppid() != parent) {
      return false;
    }
    for (int target = 0; target < 3; ++target) {
      if (::dup2(streams[target], target) < 0) {
        return false;
      }
    }
    for (const int descriptor : recipe.descriptors) {
      ::fcntl(descriptor, F_SETFD, 0);
    }
    return (recipe.directory.empty() || ::chdir(recipe.directory.c_str()) == 0) &&
           (mask.empty() || ::sched_setaffinity(0, mask.size() * sizeof(cpu_set_t), mask.data()) == 0) &&
           ::setrlimit(RLIMIT_NOFILE, &inheritance.descriptor_limit) == 0 && set_signals();
  }

  /// Under nohup it would inherit deafness to the signal that is meant to end it.
  bool set_signals() const {
    sigset_t blocked = inheritance.signal_mask;
    ::sigdelset(&blocked, recipe.death_signal);
    return (recipe.death_signal == SIGKILL || ::signal(recipe.death_signal, SIG_DFL) != SIG_ERR) &&
           ::sigprocmask(SIG_SETMASK, &blocked, nullptr) == 0;
  }

  [[noreturn]] void run() {
    if (prepare()) {
      reached_exec = true;
      // Unlike execve, this hands a script without a #! line to the shell.
      ::execvpe(recipe.executable.c_str(), arguments.data(), variables.data());
    }
    error = errno;
    ::_exit(control::exit_status::no_such_program);
  }
};

[[gnu::noinline]] pid_t start(Child& child) {
  const pid_t pid = ::vfork();
  if (pid == 0) {
    child.run();
  }
  return pid;
}

}  // namespace

pid_t spawn(const Recipe& recipe, const Environment& environment, const std::array<int, 3>& streams,
            const Inheritance& inheritance) {
  const Words assignments = assignments_of(environment);
  Child child{recipe,
              streams,
              inheritance,
              pointers_to(recipe.command),
              pointers_to(assignments),
              mask_of(recipe.processors)};
  const pid_t pid = os::check(start(child), "start a process", os::Attempted::new_task);
  const int error = child.error;
  if (error == 0) {
    return pid;
  }
  ::waitpid(pid, nullptr, 0);
  if (!child.reached_exec) {
    fail(ErrorClass::other, "cannot set up a process for '{}': {}", recipe.executable, std::strerror(error));
  }
  if (error == ENOENT) {
    throw CommandError(
        control::exit_status::no_such_program,
        fmt::format("cannot run '{}': it or its interpreter does not exist", recipe.executable));
  }
  throw CommandError(control::exit_status::not_executable,
                     fmt::format("cannot run '{}': {}", recipe.executable, std::strerror(error)));
}

}  // namespace ductile::launcher
