#include "launcher/process/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <vector>

#include "base/error.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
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

/// With vfork the child borrows the launcher's memory until exec, which spares copying it. So everything is
/// prepared here, and the child makes only system calls.
struct Child {
  const ProcessSpec& spec;
  const std::array<int, 3>& streams;
  const InheritedState& inherited_state;
  std::vector<char*> arguments;
  std::vector<char*> variables;
  std::vector<cpu_set_t> mask;
  pid_t parent = ::getpid();
  volatile int error = 0;
  volatile bool reached_exec = false;

  bool prepare() const {
    if ((spec.leads_group && ::setpgid(0, 0) < 0) || ::prctl(PR_SET_PDEATHSIG, spec.death_signal) < 0 ||
        ::getppid() != parent) {
      return false;
    }
    for (int target = 0; target < 3; ++target) {
      if (::dup2(streams[target], target) < 0) {
        return false;
      }
    }
    for (const auto& [target, source] : spec.descriptors) {
      if (::dup2(source, target) < 0 || ::fcntl(target, F_SETFD, 0) < 0) {
        return false;
      }
    }
    return (spec.directory.empty() || ::chdir(spec.directory.c_str()) == 0) &&
           (mask.empty() || ::sched_setaffinity(0, mask.size() * sizeof(cpu_set_t), mask.data()) == 0) &&
           ::setrlimit(RLIMIT_NOFILE, &inherited_state.descriptor_limit) == 0 && set_signals();
  }

  /// The death signal must be neither blocked nor ignored, as it would be under nohup.
  bool set_signals() const {
    sigset_t blocked = inherited_state.signal_mask;
    ::sigdelset(&blocked, spec.death_signal);
    return (spec.death_signal == SIGKILL || ::signal(spec.death_signal, SIG_DFL) != SIG_ERR) &&
           ::sigprocmask(SIG_SETMASK, &blocked, nullptr) == 0;
  }

  [[noreturn]] void run() {
    if (prepare()) {
      reached_exec = true;
      // Unlike execve, this hands a script without a #! line to the shell.
      ::execvpe(spec.executable.c_str(), arguments.data(), variables.data());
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

pid_t spawn(const ProcessSpec& spec, const Environment& environment, const std::array<int, 3>& streams,
            const InheritedState& inherited_state) {
  const Words assignments = assignments_of(environment);
  Child child{spec,
              streams,
              inherited_state,
              pointers_to(spec.command),
              pointers_to(assignments),
              mask_of(spec.processors)};
  const pid_t pid = os::check(start(child), "start a process", os::Attempted::new_task);
  const int error = child.error;
  if (error == 0) {
    return pid;
  }
  ::waitpid(pid, nullptr, 0);
  if (!child.reached_exec) {
    fail(ErrorClass::other, "cannot set up a process for '{}': {}", spec.executable, std::strerror(error));
  }
  if (error == ENOENT) {
    throw CommandError(control::exit_status::no_such_program,
                       fmt::format("cannot run '{}': it or its interpreter does not exist", spec.executable));
  }
  throw CommandError(control::exit_status::not_executable,
                     fmt::format("cannot run '{}': {}", spec.executable, std::strerror(error)));
}

std::string find_program(const std::string& name, const std::string& directory,
                         const std::string& search_path, const std::string& launch_directory) {
  namespace fs = std::filesystem;
  const bool is_bare = name.find('/') == std::string::npos;
  std::vector<fs::path> candidates;
  if (is_bare) {
    for (const std::string& folder : split(search_path, ":")) {
      candidates.push_back(fs::path(directory) / folder / name);
    }
  }
  candidates.push_back(fs::path(directory) / name);
  candidates.push_back(fs::path(launch_directory) / name);

  std::string unusable;
  for (const fs::path& candidate : candidates) {
    std::error_code ignored;
    const fs::file_status status = fs::status(candidate, ignored);
    if (fs::is_regular_file(status) && ::access(candidate.c_str(), X_OK) == 0) {
      return fs::absolute(candidate);
    }
    if (unusable.empty() && (is_bare ? fs::is_regular_file(status) : fs::exists(status))) {
      unusable = candidate;
    }
  }
  if (!unusable.empty()) {
    throw CommandError(control::exit_status::not_executable,
                       fmt::format("cannot run '{}': it is not an executable file", unusable));
  }
  throw CommandError(control::exit_status::no_such_program,
                     fmt::format("no such program: '{}'{}", name,
                                 is_bare ? " is neither in PATH nor in the working directory" : ""));
}

}  // namespace ductile::launcher
