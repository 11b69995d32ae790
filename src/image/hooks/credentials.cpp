#include "image/hooks/credentials.hpp"

#include <dirent.h>
#include <fmt/core.h>
#include <grp.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <string>

#include "image/hooks/clocks.hpp"
#include "image/hooks/process_ids.hpp"
#include "image/raw_calls.hpp"
#include "image/text_scanner.hpp"
#include "os/raw_system_call.hpp"
#include "os/small_file.hpp"

namespace ductile::image {
namespace {

constexpr int credential_signal = 33;
constexpr auto unchanged_id = static_cast<uid_t>(-1);

struct CredentialChange {
  long call = 0;
  std::array<std::uint64_t, 6> arguments{};
  /// Cleared by the thread that has been ordered to make the call.
  std::atomic<bool> is_pending = false;
};

constinit std::mutex changing_credentials;

/// The lines of a thread's status file that hold its user and group ids. They are empty once the thread has
/// ended.
std::string read_credentials(pid_t thread) {
  const std::string status =
      os::read_small_file(fmt::format("/proc/self/task/{}/status", thread)).value_or("");
  std::string ids;
  if (TextScanner(status).after("\nState:").word() != "Z") {
    for (const char* label : {"\nUid:", "\nGid:", "\nGroups:"}) {
      const std::size_t start = std::min(status.find(label), status.size());
      ids += status.substr(start, status.find('\n', start + 1) - start);
    }
  }
  return ids;
}

/// Has the thread make the change, and waits for that. A restart ends the wait: it loses the signal, but
/// gives all threads the same ids anyway.
void request_change(pid_t thread, CredentialChange& change) {
  siginfo_t information{};
  information.si_signo = credential_signal;
  information.si_code = SI_QUEUE;
  information.si_ptr = &change;
  const unsigned restarts = restart_count();
  change.is_pending = true;
  if (try_to_queue_signal(thread, information)) {
    while (change.is_pending && restarts == restart_count() && !read_credentials(thread).empty()) {
      ::sched_yield();
    }
  }
}

int change_in_all_threads(CredentialChange change) {
  const std::scoped_lock lock(changing_credentials);
  const std::string before = read_credentials(own_thread_id());
  const std::unique_ptr<DIR, int (*)(DIR*)> threads(::opendir("/proc/self/task"), ::closedir);
  if (!threads || before.empty()) {
    return -1;
  }
  if (const long result = os::raw_system_call(change.call, change.arguments); result < 0) {
    errno = static_cast<int>(-result);
    return -1;
  }
  // Search again until no thread is found, since one that still has the old ids may start another.
  for (bool has_found = true; has_found && read_credentials(own_thread_id()) != before;) {
    has_found = false;
    ::rewinddir(threads.get());
    while (const dirent* entry = ::readdir(threads.get())) {
      if (const pid_t thread = std::atoi(entry->d_name); read_credentials(thread) == before) {
        request_change(thread, change);
        has_found = true;
      }
    }
  }
  return 0;
}

template <long call, class... Ids>
int change_ids(Ids... ids) {
  return is_restored_process() ? change_in_all_threads({call, {ids...}})
                               : original<change_ids<call, Ids...>>(ids...);
}

template <long call>
int change_effective_id(uid_t id) {
  return is_restored_process() && id != unchanged_id
             ? change_in_all_threads({call, {unchanged_id, id, unchanged_id}})
             : original<change_effective_id<call>>(id);
}

int change_groups(std::size_t count, const gid_t* groups) {
  return is_restored_process()
             ? change_in_all_threads({SYS_setgroups, {count, reinterpret_cast<std::uint64_t>(groups)}})
             : original<change_groups>(count, groups);
}

}  // namespace

Redirections credential_redirections() {
  return {
      redirect_to<change_ids<SYS_setuid, uid_t>>("setuid"),
      redirect_to<change_ids<SYS_setgid, gid_t>>("setgid"),
      redirect_to<change_ids<SYS_setreuid, uid_t, uid_t>>("setreuid"),
      redirect_to<change_ids<SYS_setregid, gid_t, gid_t>>("setregid"),
      redirect_to<change_ids<SYS_setresuid, uid_t, uid_t, uid_t>>("setresuid"),
      redirect_to<change_ids<SYS_setresgid, gid_t, gid_t, gid_t>>("setresgid"),
      redirect_to<change_effective_id<SYS_setresuid>>("seteuid"),
      redirect_to<change_effective_id<SYS_setresgid>>("setegid"),
      redirect_to<change_groups>("setgroups"),
  };
}

bool follow_credential_change(const siginfo_t& information) {
  auto* change = static_cast<CredentialChange*>(information.si_ptr);
  if (change == nullptr) {
    return false;
  }
  // The C library too ends a process whose threads would be left with different ids.
  if (os::raw_system_call(change->call, change->arguments) < 0) {
    std::abort();
  }
  change->is_pending = false;
  return true;
}

}  // namespace ductile::image
