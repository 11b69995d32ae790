#include "image/capture/open_files.hpp"

#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "image/capture/file_names.hpp"
#include "image/capture/inheritance.hpp"
#include "image/capture/mappings.hpp"
#include "image/capture/name_service.hpp"
#include "image/file_locks.hpp"
#include "image/words.hpp"

namespace ductile::image {
namespace {

auto file_system_of(const OpenFile& file) {
  struct statfs system {};
  ::fstatfs(file.number, &system);
  return system.f_type;
}

/// Takes `prefix` and the number after it off the start of `path`. It returns 0 if the path starts otherwise.
pid_t take_id(std::string_view& path, std::string_view prefix) {
  const auto id =
      path.starts_with(prefix) ? static_cast<pid_t>(Words(path.substr(prefix.size())).number()) : 0;
  if (id != 0) {
    path.remove_prefix(std::min(path.find('/', prefix.size()), path.size()));
  }
  return id;
}

/// Linux lists /proc/self and /proc/thread-self by their ids.
void classify_kernel_file(OpenFile& file) {
  std::string_view rest = file.path;
  const pid_t process = take_id(rest, "/proc/");
  if (process == 0) {
    file.kind = OpenFile::Kind::kernel_file;
  } else if (::access(ShortPath("/proc/self/task/{}", process), F_OK) != 0) {
    // After a restart that id is nobody's, or a stranger's.
    file.kind = OpenFile::Kind::defunct;
  } else {
    const pid_t thread = take_id(rest, "/task/");
    file.kind = OpenFile::Kind::own_kernel_file;
    file.link = thread != 0 ? thread : process != ::getpid() ? process : 0;
    file.path = rest;
  }
}

void sync_if_written(Workshop& workshop, const OpenFile& file) {
  if (file.is_for_writing() && ::fdatasync(file.number) != 0 && errno != EINVAL) {
    workshop.check(-1, "write", file.path);
  }
}

void add_needed_file(Workshop& workshop, Writer& writer, const OpenFile& file) {
  sync_if_written(workshop, file);
  File needed = measure_file(workshop, file.path, Access::read);
  if (file.is_for_writing()) {
    const bool is_at_end = static_cast<std::uint64_t>(file.offset) == needed.size;
    needed.access = (file.flags & O_APPEND) != 0 ? Access::append
                    : is_at_end                  ? Access::extend
                                                 : Access::write;
  }
  // Only an inherited file is marked as used, and its locks are in its description.
  writer.add_file(needed, file.path, file.is_used ? "" : lock_lines_of(file.details));
}

/// The file returns as a copy that has no name.
void add_copy(Writer& writer, OpenFile& file, const struct stat& status) {
  const bool is_on_disk = file_system_of(file) != TMPFS_MAGIC && !is_name_service_cache(file.path);
  file.kind = OpenFile::Kind::object;
  file.object = writer.add_object(
      {.device = status.st_dev,
       .inode = status.st_ino,
       .size = static_cast<std::uint64_t>(status.st_size),
       .traits = static_cast<std::uint16_t>(Object::has_exact_size | (is_on_disk ? Object::is_on_disk : 0))},
      plain_name(file.path));
}

/// It is empty if none leads to the file.
std::string_view find_name_of(Workshop& workshop, const OpenFile& file) {
  struct stat named {};
  const std::string_view name = find_name(workshop, file.path, file.identity.inode, named);
  return named.st_dev == file.identity.device ? name : std::string_view();
}

/// NFS counts the name under which it keeps a removed file.
bool is_removed(const OpenFile& file, const struct stat& status) {
  return status.st_nlink == 0 || (is_listed_as_removed(file.path) && !file.path.ends_with(" (deleted)"));
}

void save_object_of(Workshop& workshop, Writer& writer, const OpenFile& file,
                    std::span<const OpenFile> files) {
  const auto holds_lock = [&](const OpenFile& other) {
    return other.identity == file.identity && other.details.find(" POSIX ") != std::string_view::npos;
  };
  const ShortPath path("/proc/self/fd/{}", file.number);
  const bool is_readable = (file.flags & O_ACCMODE) != O_WRONLY && (file.flags & O_PATH) == 0;
  // To close any descriptor of a file drops the process's locks on it.
  if (is_readable &&
      (std::ranges::any_of(files, holds_lock) || !may_open(std::string_view(path), O_RDONLY))) {
    return writer.add_contents(file.object, file.number, file.kind != OpenFile::Kind::inherited);
  }
  const int reader = workshop.adopt(::open(path, O_RDONLY | O_CLOEXEC));
  writer.add_contents(file.object, static_cast<int>(workshop.check(reader, "read", plain_name(file.path))));
  workshop.close(reader);
  // The job's other processes are parked, so none has taken the locks meanwhile.
  for (const OpenFile& other : files) {
    if (holds_lock(other)) {
      workshop.check(take_locks(other.number, other.details, LockOwner::process), "lock", other.path);
    }
  }
}

}  // namespace

bool is_kernel_file(const OpenFile& file) {
  const auto system = file_system_of(file);
  return system == PROC_SUPER_MAGIC || system == SYSFS_MAGIC || system == CGROUP_SUPER_MAGIC ||
         system == CGROUP2_SUPER_MAGIC;
}

void classify_file(Workshop& workshop, Writer& writer, OpenFile& file, const struct stat& status) {
  if (is_kernel_file(file)) {
    return classify_kernel_file(file);
  }
  const bool is_regular = S_ISREG(file.mode);
  if (is_regular && !file.is_for_writing() && is_name_service_cache(file.path)) {
    return add_copy(writer, file, status);
  }
  const std::string_view name = find_name_of(workshop, file);
  if (!name.empty() && may_open(name, file.flags)) {
    if (is_regular && is_named_shared_memory(name)) {
      file.kind = OpenFile::Kind::object;
      file.object = writer.add_object(describe_named_shared_memory(status, file.is_for_writing()), name);
    } else {
      file.kind = OpenFile::Kind::named;
      add_needed_file(workshop, writer, file);
    }
  } else if (is_regular && (!file.is_for_writing() || is_removed(file, status))) {
    add_copy(writer, file, status);
  } else if (is_removed(file, status)) {
    workshop.give_up("it has the removed directory '{}' open, as descriptor {}", plain_name(file.path),
                     file.number);
  } else {
    // What it went on to write to a copy would never reach the file.
    workshop.give_up("it has '{}' open, as descriptor {}, and could not open it again: {}",
                     plain_name(file.path), file.number,
                     name.empty() ? "that name does not lead to it" : ::strerrordesc_np(errno));
  }
}

void classify_inherited_file(Workshop& workshop, Writer& writer, OpenFile& file, const struct stat& status,
                             int number) {
  file.is_used = has_been_used(file) || file.details.find(" POSIX ") != std::string_view::npos;
  // A removed file, such as a long here-document, can only come from the checkpoint.
  if (file.is_used || (S_ISREG(file.mode) && is_removed(file, status))) {
    classify_file(workshop, writer, file, status);
  } else {
    sync_if_written(workshop, file);
  }
  file.kind = OpenFile::Kind::inherited;
  file.link = static_cast<int>(
      writer.add_description({.device = file.identity.device,
                              .inode = file.identity.inode,
                              .offset = static_cast<std::uint64_t>(std::max<off_t>(file.offset, 0)),
                              .number = number,
                              .flags = file.flags,
                              .object = file.object,
                              .is_used = file.is_used ? 1U : 0U},
                             plain_name(file.path), lock_lines_of(file.details)));
}

void save_file_contents(Workshop& workshop, Writer& writer, std::span<const OpenFile> files) {
  for (const OpenFile& file : files) {
    if (file.object != Description::no_object) {
      save_object_of(workshop, writer, file, files);
    }
  }
}

}  // namespace ductile::image
