#pragma once

#include <linux/magic.h>
#include <sys/vfs.h>

#include <cstdint>

namespace ductile::os {

/// The kind of file system that a file is on. It is of no kind if Linux does not tell.
class FileSystem {
 public:
  explicit FileSystem(int descriptor) { ::fstatfs(descriptor, &facts_); }
  explicit FileSystem(const char* path) { ::statfs(path, &facts_); }

  std::uint32_t type() const { return static_cast<std::uint32_t>(facts_.f_type); }
  std::uint64_t block_size() const { return facts_.f_bsize; }

  bool is_ext4_or_xfs() const { return is_any(EXT4_SUPER_MAGIC, xfs_magic); }
  bool is_nfs() const { return is_any(NFS_SUPER_MAGIC); }
  bool is_in_memory() const { return is_any(TMPFS_MAGIC, RAMFS_MAGIC, HUGETLBFS_MAGIC); }
  /// Whether it is known to have no server.
  bool is_local() const {
    return is_ext4_or_xfs() || is_in_memory() ||
           is_any(BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC, OVERLAYFS_SUPER_MAGIC, zfs_magic);
  }
  /// Whether its files are the kernel's, as in /proc.
  bool is_virtual() const {
    return is_any(PROC_SUPER_MAGIC, SYSFS_MAGIC, CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, DEBUGFS_MAGIC,
                  TRACEFS_MAGIC, DEVPTS_SUPER_MAGIC);
  }

 private:
  static constexpr std::uint32_t xfs_magic = 0x5846'5342;
  static constexpr std::uint32_t zfs_magic = 0x2fc1'2fc1;

  bool is_any(auto... types) const { return ((type() == static_cast<std::uint32_t>(types)) || ...); }

  struct statfs facts_ {};
};

}  // namespace ductile::os
