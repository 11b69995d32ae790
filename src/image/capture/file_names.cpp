#include "image/capture/file_names.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "image/raw_calls.hpp"

namespace ductile::image {
namespace {

constexpr std::string_view shared_memory_directory = "/dev/shm/";

/// NFS only renames a file that is unlinked while it is open.
bool is_renamed_by_nfs(std::string_view listed) {
  return listed.substr(listed.rfind('/') + 1).starts_with(".nfs");
}

/// `sem_open` maps a temporary file, links that to the semaphore's name, and unlinks it.
std::string_view find_other_link_in_shared_memory(CaptureContext& context, ino_t inode) {
  const int directory = context.open("/dev/shm");
  std::string_view name;
  alignas(dirent64) std::array<char, 4 * kibibyte> buffer;
  for (ssize_t size = 0;
       name.empty() && (size = read_directory(directory, buffer.data(), buffer.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
      if (entry->d_ino == inode) {
        std::array<char, shared_memory_directory.size() + NAME_MAX> path;
        const std::string_view last(entry->d_name);
        name = context.copy_string(
            {path.data(), fmt::format_to(path.data(), "{}{}", shared_memory_directory, last)});
      }
      at += entry->d_reclen;
    }
  }
  context.close(directory);
  return name;
}

}  // namespace

std::string_view find_name(CaptureContext& context, std::string_view listed, ino_t inode,
                           struct stat& status) {
  // On a stacked file system the devices differ, so only the inode is compared.
  const auto leads_there = [&](std::string_view path) {
    return !path.empty() && ::stat(path.data(), &status) == 0 && status.st_ino == inode;
  };
  if (!is_renamed_by_nfs(listed) && leads_there(listed)) {
    return listed;
  }
  const std::string_view other =
      is_named_shared_memory(listed) ? find_other_link_in_shared_memory(context, inode) : std::string_view();
  return leads_there(other) ? other : std::string_view();
}

bool is_listed_as_removed(std::string_view listed) {
  return !listed.starts_with('/') || listed.ends_with(" (deleted)") || is_renamed_by_nfs(listed);
}

bool may_open(std::string_view path, int flags) {
  const int access = flags & O_ACCMODE;
  const int rights = (access != O_WRONLY ? R_OK : 0) | (access != O_RDONLY ? W_OK : 0);
  // Do not test with `open`: closing the file again would drop the process's locks on it.
  return ::faccessat(AT_FDCWD, path.data(), (flags & O_PATH) != 0 ? F_OK : rights, AT_EACCESS) == 0;
}

bool is_named_shared_memory(std::string_view path) {
  return path.starts_with(shared_memory_directory);
}

MemoryObject describe_named_shared_memory(const struct stat& status, bool is_written) {
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .size = static_cast<std::uint64_t>(status.st_size),
          .traits = static_cast<std::uint16_t>(MemoryObject::has_exact_size | MemoryObject::is_named |
                                               (is_written ? MemoryObject::is_written : 0)),
          .mode = static_cast<std::uint16_t>(status.st_mode & ACCESSPERMS)};
}

}  // namespace ductile::image
