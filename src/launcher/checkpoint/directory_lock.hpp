#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "base/pinned.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

/// Keeps other jobs out of a checkpoint directory, on all hosts.
///
/// It locks the file `lock`. Where locks do not hold between hosts, it also makes the next file
/// `holder-NUMBER`, which only one job can, and touches that every second. The file is empty once its job has
/// let go.
class DirectoryLock : Pinned {
 public:
  /// It fails if another job has the directory. After a crash on another host, finding that out takes some
  /// seconds.
  explicit DirectoryLock(const std::string& directory);
  ~DirectoryLock();

 private:
  void become_holder(const std::string& directory);

  os::Descriptor lock_;
  os::Descriptor holder_;
  /// A socket, which shows on this host that the holder lives, even while it is stopped.
  os::Descriptor liveness_socket_;
  std::mutex mutex_;
  std::condition_variable release_;
  bool is_released_ = false;
  std::thread toucher_;
};

}  // namespace ductile::launcher
