#include "os/network_files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "os/small_file.hpp"

namespace ductile::os {

LockReach find_lock_reach(const Descriptor& file) {
  // Those of NFS and of Lustre.
  constexpr std::array local_options{",nolock", ",local_lock=all", ",local_lock=posix", ",localflock"};
  struct flock trial {
    .l_type = F_RDLCK, .l_len = 1
  };
  struct stat status {};
  if (::fcntl(file.get(), F_OFD_GETLK, &trial) != 0 || ::fstat(file.get(), &status) != 0) {
    return LockReach::nobody;
  }
  const std::string mounts = read_small_file("/proc/self/mountinfo").value_or("");
  const std::size_t start = std::min(
      mounts.find(fmt::format(" {}:{} ", major(status.st_dev), minor(status.st_dev))), mounts.size());
  const std::string line = mounts.substr(start, mounts.find('\n', start) - start);
  const auto has = [&](const char* option) {
    return line.find(option, line.rfind(' ')) != std::string::npos;
  };
  return std::ranges::any_of(local_options, has) ? LockReach::own_host : LockReach::all_hosts;
}

void refresh_names_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  const std::string directory =
      slash == std::string::npos ? "." : path.substr(0, std::max<std::size_t>(slash, 1));
  const auto try_refresh = [&] {
    struct statx facts {};
    return ::statx(AT_FDCWD, directory.c_str(), AT_STATX_FORCE_SYNC, STATX_MTIME, &facts) == 0;
  };
  if (!try_refresh() && errno == ENOENT && directory.size() < path.size() && slash != std::string::npos) {
    refresh_names_of(directory);
    try_refresh();
  }
}

}  // namespace ductile::os
