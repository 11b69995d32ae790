#pragma once

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <cstdint>
#include <map>
#include <string>

#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// A file system.
struct Volume {
  std::string top;
  /// Whether no other host sees the file system.
  bool is_local = false;
  /// Whether its files are the kernel's, as in /proc.
  bool is_virtual = false;
};

class Volumes {
 public:
  /// All hosts see the checkpoint directory, whatever kind of file system its device has here.
  explicit Volumes(std::uint64_t shared_device) : shared_device_(shared_device) {}

  const Volume& of(std::uint64_t device, const std::string& path) {
    constexpr std::uint32_t zfs_magic = 0x2fc12fc1;
    constexpr std::array<std::uint32_t, 9> local_types{
        EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC,     F2FS_SUPER_MAGIC, zfs_magic,
        TMPFS_MAGIC,      RAMFS_MAGIC,     OVERLAYFS_SUPER_MAGIC, HUGETLBFS_MAGIC};
    constexpr std::array<std::uint32_t, 7> virtual_types{
        PROC_SUPER_MAGIC, SYSFS_MAGIC,   CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,
        DEBUGFS_MAGIC,    TRACEFS_MAGIC, DEVPTS_SUPER_MAGIC};
    const auto [known, is_new] = volumes_.try_emplace(device);
    if (Volume& volume = known->second; is_new) {
      volume.top = parent_of(path);
      for (struct stat above{}; volume.top != "/" && ::stat(parent_of(volume.top).c_str(), &above) == 0 &&
                                above.st_dev == device;) {
        volume.top = parent_of(volume.top);
      }
      struct statfs system {};
      ::statfs(volume.top.c_str(), &system);
      const auto type = static_cast<std::uint32_t>(system.f_type);
      volume.is_local = device != shared_device_ && std::ranges::count(local_types, type) > 0;
      volume.is_virtual = std::ranges::count(virtual_types, type) > 0;
    }
    return known->second;
  }

  /// The volume of the nearest existing directory above the path.
  const Volume& around(std::string path) {
    struct stat above {};
    while (::stat(parent_of(path).c_str(), &above) != 0) {
      path = parent_of(path);
    }
    return of(above.st_dev, path);
  }

 private:
  std::uint64_t shared_device_;
  std::map<std::uint64_t, Volume> volumes_;
};

}  // namespace ductile::undo
