#include "launcher/checkpoint/directory_lock.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "launcher/common/files.hpp"
#include "launcher/common/text.hpp"
#include "os/background_thread.hpp"
#include "os/local_socket.hpp"
#include "os/network_files.hpp"
#include "os/random.hpp"
#include "os/this_process.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

constexpr std::string_view holder_prefix = "holder-";
constexpr std::chrono::seconds touch_interval(1);

[[noreturn]] void fail_in_use(const std::string& directory, const std::string& where) {
  fail(ErrorClass::other,
       "'{}' is in use by another job ({}); give each job its own --checkpoint-dir or DUCTILE_CHECKPOINT_DIR",
       directory, where);
}

os::Descriptor claim_liveness_socket(const std::string& token) {
  return os::claim_local_name("ductile-holder-" + token, os::SocketKind::packets);
}

/// A holder's file has its host, and the token of its socket.
void require_gone(const std::string& directory, const std::string& path) {
  constexpr int intervals_of_silence = 10;
  const auto first = undo::examine(path);
  const std::vector<std::string> holder = split(read_file(path).value_or(""), " ");
  if (holder.size() != 2) {
    return;
  }
  if (holder[0] == os::host_name()) {
    if (!claim_liveness_socket(holder[1])) {
      fail_in_use(directory, "on this host");
    }
    return;
  }
  for (int turn = 0; turn < intervals_of_silence; ++turn) {
    std::this_thread::sleep_for(touch_interval);
    const auto present = undo::examine(path);
    if (present && first && present->stamp.size > 0 && present->changed != first->changed) {
      fail_in_use(directory, "on " + holder[0]);
    }
  }
}

}  // namespace

DirectoryLock::DirectoryLock(const std::string& directory) {
  const std::string action = fmt::format("lock the checkpoint directory '{}'", directory);
  lock_ = os::Descriptor(
      os::check(::open((directory + "/lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), action));
  const os::LockReach reach = os::find_lock_reach(lock_);
  // No child inherits a POSIX record lock.
  struct flock whole {
    .l_type = F_WRLCK
  };
  if (reach != os::LockReach::nobody && ::fcntl(lock_.get(), F_SETLK, &whole) != 0) {
    if (errno != EAGAIN && errno != EACCES) {
      os::fail_with_errno(action);
    }
    ::fcntl(lock_.get(), F_GETLK, &whole);
    fail_in_use(directory, whole.l_pid > 0 ? fmt::format("its mpiexec has pid {}", whole.l_pid)
                                           : "its mpiexec runs elsewhere");
  }
  if (reach != os::LockReach::all_hosts) {
    become_holder(directory);
  }
}

void DirectoryLock::become_holder(const std::string& directory) {
  const auto path_of = [&](std::uint32_t number) {
    return fmt::format("{}/{}{}", directory, holder_prefix, number);
  };
  std::uint32_t latest = 0;
  for (const std::filesystem::path& path : undo::list_folder(directory)) {
    if (const std::string name = path.filename(); name.starts_with(holder_prefix)) {
      latest = std::max(latest, to_number(name.substr(holder_prefix.size())).value_or(0));
    }
  }
  require_gone(directory, path_of(latest));
  const std::string token = std::to_string(os::random_number());
  liveness_socket_ = claim_liveness_socket(token);
  // The file gets its name only once it is filled, so nobody takes it for released.
  const std::string draft = fmt::format("{}/temporary-holder-{}", directory, token);
  const std::string action = fmt::format("lock the checkpoint directory '{}'", directory);
  holder_ =
      os::Descriptor(os::check(::open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600), action));
  errno = write_fully(holder_.get(), fmt::format("{} {}", os::host_name(), token));
  const int error =
      errno != 0 || ::fsync(holder_.get()) != 0 || ::link(draft.c_str(), path_of(latest + 1).c_str()) != 0
          ? errno
          : 0;
  holder_ = os::Descriptor(error == 0 ? ::open(path_of(latest + 1).c_str(), O_WRONLY | O_CLOEXEC) : -1);
  ::unlink(draft.c_str());
  if ((errno = error) != 0) {
    error == EEXIST ? fail_in_use(directory, "it has just started") : os::fail_with_errno(action);
  }
  // The previous holder file stays, so that a job which has listed an even older one cannot create it again.
  ::unlink(path_of(latest - 1).c_str());
  toucher_ = os::make_background_thread([this] {
    for (std::unique_lock lock(mutex_);
         !release_.wait_for(lock, touch_interval, [this] { return is_released_; });) {
      ::futimens(holder_.get(), nullptr);
    }
  });
}

DirectoryLock::~DirectoryLock() {
  if (toucher_.joinable()) {
    std::unique_lock lock(mutex_);
    is_released_ = true;
    lock.unlock();
    release_.notify_one();
    toucher_.join();
    [[maybe_unused]] const int result = ::ftruncate(holder_.get(), 0);
  }
}

}  // namespace ductile::launcher
