#include "image/hooks/process_ids.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "image/hooks/clocks.hpp"
#include "os/raw_system_call.hpp"

namespace ductile::image {
namespace {

struct {
  pid_t restored;
  /// The process's earlier pids. Entry 0 is the first pid, which is the one that programs keep. The other
  /// entries are a ring of the latest pids.
  std::array<pid_t, 256> former;
  std::size_t former_count;
} pids;

bool is_own_child(pid_t pid) {
  siginfo_t ignored{};
  return os::raw_system_call(
             SYS_waitid, {P_PID, static_cast<std::uint64_t>(pid), reinterpret_cast<std::uint64_t>(&ignored),
                          WEXITED | WNOHANG | WNOWAIT | __WALL}) == 0;
}

int kill_by_current_pid(pid_t pid, int signal) {
  return original<kill_by_current_pid>(current_pid_for(pid), signal);
}

int sigqueue_by_current_pid(pid_t pid, int signal, sigval value) {
  return original<sigqueue_by_current_pid>(current_pid_for(pid), signal, value);
}

}  // namespace

Redirections process_id_redirections() {
  return {redirect_to<kill_by_current_pid>("kill"), redirect_to<sigqueue_by_current_pid>("sigqueue")};
}

void note_former_pid(pid_t pid) {
  const std::size_t count = pids.former_count++;
  pids.former[count == 0 ? 0 : 1 + (count - 1) % (pids.former.size() - 1)] = pid;
  pids.restored = ::getpid();
}

pid_t restored_pid() {
  return pids.restored;
}

bool is_restored_process() {
  return repeat_if_restarted([] { return pids.restored != 0 && pids.restored == ::getpid(); });
}

pid_t current_pid_for(pid_t pid) {
  const bool is_former = pids.restored != 0 && pid > 0 && std::ranges::count(pids.former, pid) > 0;
  return is_former && pid != ::getpid() && !is_own_child(pid) ? pids.restored : pid;
}

}  // namespace ductile::image
