#include "launcher/process/reaper.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <set>
#include <utility>
#include <vector>

#include "launcher/process/process_table.hpp"
#include "os/other_process.hpp"
#include "os/pipe.hpp"
#include "os/shared_memory.hpp"

namespace ductile::launcher {
namespace {

std::vector<pid_t> list_children() {
  std::vector<pid_t> children;
  // Reading all of /proc is slow, so first ask whether there is any child at all.
  siginfo_t ignored{};
  if (::waitid(P_ALL, 0, &ignored, WEXITED | WNOHANG | WNOWAIT) == 0) {
    for (const ProcessEntry& entry : list_processes()) {
      if (entry.parent == ::getpid()) {
        children.push_back(entry.pid);
      }
    }
  }
  return children;
}

void kill_marked(const std::string& mark) {
  // A process may fork between being listed and being killed, so look until no new one turns up.
  std::set<pid_t> killed;
  for (bool found = true; found;) {
    found = false;
    for (const ProcessEntry& entry : list_processes()) {
      if (os::was_started_with(entry.pid, mark) && killed.insert(entry.pid).second) {
        ::kill(entry.pid, SIGKILL);
        found = true;
      }
    }
  }
}

[[noreturn]] void run_watchdog(int watchdog_pipe, int groups, const std::string& mark) {
  ::setsid();
  ::prctl(PR_SET_NAME, "ductile-keeper");
  // The watchdog must not hold the launcher's output open, or its reader would never see the end.
  ::dup2(watchdog_pipe, 0);
  ::dup2(groups, 1);
  os::close_descriptors_from(2);
  char nothing = 0;
  os::retry_interrupted([&] { return ::read(0, &nothing, 1); });
  for (pid_t group = 0; ::read(1, &group, sizeof group) == sizeof group;) {
    if (group > 0) {
      ::killpg(group, SIGKILL);
    }
  }
  kill_marked(mark);
  ::_exit(0);
}

}  // namespace

Reaper::Reaper() {
  for (const pid_t child : list_children()) {
    exempt(child);
  }
  os::check(::prctl(PR_SET_CHILD_SUBREAPER, 1), "adopt the ranks' children");
}

Reaper::Reaper(const std::string& mark) : Reaper() {
  groups_ = os::create_memory_file("ductile-groups");
  os::Pipe watchdog_pipe = os::open_pipe();
  watchdog_ = os::check(::fork(), "start a process", os::Attempted::new_task);
  if (watchdog_ == 0) {
    run_watchdog(watchdog_pipe.read_end.get(), groups_.get(), mark);
  }
  watchdog_pipe_ = std::move(watchdog_pipe.write_end);
}

void Reaper::note_group(ProcessId process, pid_t group) {
  const auto offset = static_cast<off_t>(ordinal_of(process) * sizeof group);
  os::check(::pwrite(groups_.get(), &group, sizeof group, offset), "note a process group");
}

void Reaper::note_end(pid_t pid, int wait_status) {
  if (const auto child = exempt_.extract(pid); child && child.mapped()) {
    child.mapped()(wait_status);
  }
  if (pid == watchdog_) {
    watchdog_ = 0;
  }
}

std::vector<pid_t> Reaper::list_job_children() const {
  std::vector<pid_t> children = list_children();
  std::erase_if(children, [&](pid_t child) { return !is_of_job(child); });
  return children;
}

std::vector<pid_t> Reaper::list_exempt() const {
  std::vector<pid_t> children;
  children.reserve(exempt_.size());
  for (const auto& [child, ended] : exempt_) {
    children.push_back(child);
  }
  return children;
}

void Reaper::kill_ranks() {
  const pid_t watchdog = std::exchange(watchdog_, 0);
  exempt(watchdog);
  kill_descendants();
  exempt_.erase(watchdog);
  watchdog_ = watchdog;
}

void Reaper::kill_descendants() {
  std::vector<pid_t> to_kill;
  if (watchdog_ != 0) {
    to_kill.push_back(std::exchange(watchdog_, 0));
  }
  // Each death makes the launcher the parent of the next generation.
  do {
    for (const pid_t child : to_kill) {
      if (::kill(child, SIGKILL) < 0) {
        exempt(child);
      }
    }
    for (const pid_t child : to_kill) {
      ::waitpid(child, nullptr, exempt_.contains(child) ? WNOHANG : 0);
    }
    to_kill = list_job_children();
  } while (!to_kill.empty());
}

}  // namespace ductile::launcher
