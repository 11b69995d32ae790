#include "image/capture/open_files.hpp"

#include <linux/magic.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "image/capture/file_names.hpp"
#include "image/capture/inheritance.hpp"
#include "image/capture/mappings.hpp"
#include "image/capture/name_service.hpp"
#include "image/file_locks.hpp"
#include "image/text_scanner.hpp"
#include "os/file_system.hpp"
#include "os/system_error.hpp"

namespace ductile::image {
namespace {

/// Takes `prefix` and the number after it off the start of `path`. It returns 0 if the path starts otherwise.
pid_t take_id(std::string_view& path, std::string_view prefix) {
  const auto id =
      path.starts_with(prefix) ? static_cast<pid_t>(TextScanner(path.substr(prefix.size())).number()) : 0;
  if (id != 0) {
    path.remove_prefix(std::min(path.find('/', prefix.size()), path.size()));
  }
  return id;
}

/// In the path of an open file, Linux shows /proc/self and /proc/thread-self with the ids in their place.
void classify_kernel_file(OpenFile& file) {
  std::string_view rest = file.path;
  const pid_t process = take_id(rest, "/proc/");
  if (process == 0) {
    file.kind = OpenFile::Kind::kernel_file;
  } else if (::access(ShortPath("/proc/self/task/{}", process), F_OK) != 0) {
    // The file belongs to another process, whose pid means nothing after a restart.
    file.kind = OpenFile::Kind::unusable;
  } else {
    const pid_t thread = take_id(rest, "/task/");
    file.kind = OpenFile::Kind::own_kernel_file;
    file.link = thread != 0 ? thread : process != os::real_pid() ? process : 0;
    file.path = rest;
  }
}

/// A file server learns the file's size and time only with its bytes. A local file is left to the agent,
/// which syncs it while the job goes on.
void sync_if_written(CaptureContext& context, const OpenFile& file) {
  if (file.is_for_writing() && !os::FileSystem(file.number).is_local() && ::fdatasync(file.number) != 0 &&
      errno != EINVAL) {
    context.check(-1, "write", file.path);
  }
}

void add_needed_file(CaptureContext& context, ImageWriter& writer, const OpenFile& file) {
  sync_if_written(context, file);
  RequiredFile needed = measure_file(context, file.path, FileAccess::read);
  if (file.is_for_writing()) {
    const bool is_at_end = static_cast<std::uint64_t>(file.offset) == needed.size;
    needed.access = (file.flags & O_APPEND) != 0 ? FileAccess::append
                    : is_at_end                  ? FileAccess::extend
                                                 : FileAccess::write;
  }
  // `is_used` is set only for an inherited file, whose locks are saved with its description.
  writer.add_file(needed, file.path, file.is_used ? "" : lock_lines_of(file.details));
}

/// Has the file restored as an unlinked copy.
void add_copy(ImageWriter& writer, OpenFile& file, const struct stat& status) {
  const bool is_on_disk =
      os::FileSystem(file.number).type() != TMPFS_MAGIC && !is_name_service_cache(file.path);
  file.kind = OpenFile::Kind::object;
  file.object =
      writer.add_object({.device = status.st_dev,
                         .inode = status.st_ino,
                         .size = static_cast<std::uint64_t>(status.st_size),
                         .traits = static_cast<std::uint16_t>(MemoryObject::has_exact_size |
                                                              (is_on_disk ? MemoryObject::is_on_disk : 0))},
                        plain_name(file.path));
}

/// A shell reads its script as it goes, so after an edit it would go on in the middle of another command.
/// Shells keep it in a descriptor from 10 on. A restored shell has a copy with no name, as after a removal.
bool is_script_of_shell(CaptureContext& context, const OpenFile& file) {
  constexpr int first_of_shell = 10;
  std::array<char, PATH_MAX> path;
  const ssize_t length = file.closes_on_exec && file.number >= first_of_shell
                             ? ::readlink("/proc/self/exe", path.data(), path.size())
                             : 0;
  if (length <= 0 || !plain_name({path.data(), static_cast<Bytes>(length)}).ends_with("sh")) {
    return false;
  }
  const std::string_view name = file.path.substr(file.path.rfind('/') + 1);
  return context.read_file("/proc/self/cmdline").find(name) != std::string_view::npos ||
         (::pread(file.number, path.data(), 2, 0) == 2 && std::string_view(path.data(), 2) == "#!");
}

/// The result is empty if no name leads to the file.
std::string_view find_name_of(CaptureContext& context, const OpenFile& file) {
  struct stat named {};
  const std::string_view name = find_name(context, file.path, file.identity.inode, named);
  return named.st_dev == file.identity.device ? name : std::string_view();
}

/// NFS keeps a removed file under a hidden name while it is open, so its link count is not 0.
bool is_removed(const OpenFile& file, const struct stat& status) {
  return status.st_nlink == 0 || (is_listed_as_removed(file.path) && !file.path.ends_with(" (deleted)"));
}

void save_object_of(CaptureContext& context, ImageWriter& writer, const OpenFile& file,
                    std::span<const OpenFile> files) {
  const auto holds_lock = [&](const OpenFile& other) {
    return other.identity == file.identity && other.details.find(" POSIX ") != std::string_view::npos;
  };
  const ShortPath path("/proc/self/fd/{}", file.number);
  const bool is_readable = (file.flags & O_ACCMODE) != O_WRONLY && (file.flags & O_PATH) == 0;
  // Prefer the program's descriptor for a locked file: closing another descriptor of it would drop the
  // process's locks.
  if (is_readable &&
      (std::ranges::any_of(files, holds_lock) || !may_open(std::string_view(path), O_RDONLY))) {
    return writer.add_contents(file.object, file.number, file.kind == OpenFile::Kind::object);
  }
  const int reader = context.adopt(::open(path, O_RDONLY | O_CLOEXEC));
  writer.add_contents(file.object, static_cast<int>(context.check(reader, "read", plain_name(file.path))));
  context.close(reader);
  // Take again the locks that closing has dropped. The job's other processes are parked, so none has taken
  // them meanwhile.
  for (const OpenFile& other : files) {
    if (holds_lock(other)) {
      context.check(take_locks(other.number, other.details, LockOwner::process), "lock", other.path);
    }
  }
}

}  // namespace

bool is_kernel_file(const OpenFile& file) {
  const auto system = os::FileSystem(file.number).type();
  return system == PROC_SUPER_MAGIC || system == SYSFS_MAGIC || system == CGROUP_SUPER_MAGIC ||
         system == CGROUP2_SUPER_MAGIC;
}

void classify_file(CaptureContext& context, ImageWriter& writer, OpenFile& file, const struct stat& status) {
  if (is_kernel_file(file)) {
    return classify_kernel_file(file);
  }
  const bool is_regular = S_ISREG(file.mode);
  if (is_regular && !file.is_for_writing() &&
      (is_name_service_cache(file.path) || is_script_of_shell(context, file))) {
    return add_copy(writer, file, status);
  }
  const std::string_view name = find_name_of(context, file);
  if (!name.empty() && may_open(name, file.flags)) {
    if (is_regular && is_named_shared_memory(name)) {
      file.kind = OpenFile::Kind::object;
      file.object = writer.add_object(describe_named_shared_memory(status, file.is_for_writing()), name);
    } else {
      file.kind = OpenFile::Kind::named;
      add_needed_file(context, writer, file);
    }
  } else if (is_regular && (!file.is_for_writing() || is_removed(file, status))) {
    add_copy(writer, file, status);
  } else if (is_removed(file, status)) {
    context.fail("it has the removed directory '{}' open, as descriptor {}", plain_name(file.path),
                 file.number);
  } else {
    // A copy will not do, because the program's later writes would never reach the real file.
    context.fail("it has '{}' open, as descriptor {}, and could not open it again: {}", plain_name(file.path),
                 file.number, name.empty() ? "that name does not lead to it" : os::words_for_errno(errno));
  }
}

void classify_inherited_file(CaptureContext& context, ImageWriter& writer, OpenFile& file,
                             const struct stat& status, int number) {
  file.is_used = has_been_used(file) || file.details.find(" POSIX ") != std::string_view::npos;
  // A removed file, such as a long here-document, can only come from the checkpoint.
  if (file.is_used || (S_ISREG(file.mode) && is_removed(file, status))) {
    classify_file(context, writer, file, status);
  } else {
    sync_if_written(context, file);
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

void save_file_contents(CaptureContext& context, ImageWriter& writer, std::span<const OpenFile> files) {
  for (const OpenFile& file : files) {
    if (file.object != FileDescription::no_object) {
      save_object_of(context, writer, file, files);
    }
  }
}

}  // namespace ductile::image
