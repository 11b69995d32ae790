#include "undo/log/file_access.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/ids.hpp"
#include "image/checksum.hpp"
#include "os/clock.hpp"
#include "os/file_system.hpp"
#include "os/network_files.hpp"
#include "os/system_error.hpp"

namespace ductile::undo {
namespace {

std::int64_t in_nanoseconds(const statx_timestamp& time) {
  return time.tv_sec * os::second + time.tv_nsec;
}

std::optional<FileStatus> examine_at(int directory, const char* path, int flags) {
  struct statx found {};
  if (::statx(directory, path, flags | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS | STATX_BTIME, &found) != 0) {
    return std::nullopt;
  }
  return FileStatus{.mode = found.stx_mode,
                    .links = found.stx_nlink,
                    .device = makedev(found.stx_dev_major, found.stx_dev_minor),
                    .stamp = {found.stx_size, in_nanoseconds(found.stx_mtime), found.stx_ino},
                    .changed = in_nanoseconds(found.stx_ctime),
                    .birth = (found.stx_mask & STATX_BTIME) != 0 ? in_nanoseconds(found.stx_btime) : 0};
}

}  // namespace

std::optional<FileStatus> examine(const std::string& path) {
  os::refresh_names_of(path);
  const std::optional<FileStatus> status = examine_at(AT_FDCWD, path.c_str(), AT_SYMLINK_NOFOLLOW);
  if (!status && errno != ENOENT && errno != ENOTDIR && errno != ENAMETOOLONG) {
    os::fail_with_errno(fmt::format("examine '{}'", path));
  }
  return status;
}

FileStatus examine(const os::Descriptor& file) {
  const std::optional<FileStatus> status = examine_at(file.get(), "", AT_EMPTY_PATH);
  if (!status) {
    os::fail_with_errno("examine an open file");
  }
  return *status;
}

std::optional<std::string> path_below(std::string_view path, std::string_view directory) {
  const bool is_below = !directory.empty() && path.starts_with(directory) &&
                        (path.size() == directory.size() || path[directory.size()] == '/');
  return is_below ? std::optional(std::string(path.substr(directory.size()))) : std::nullopt;
}

std::string parent_of(const std::string& path) {
  return path.substr(0, std::max<std::size_t>(path.rfind('/'), 1));
}

std::vector<std::filesystem::path> list_folder(const std::string& folder) {
  std::error_code error;
  std::vector<std::filesystem::path> paths(std::filesystem::directory_iterator(folder, error), {});
  if (error && error != std::errc::no_such_file_or_directory) {
    fail(ErrorClass::other, "cannot read the directory '{}': {}", folder, error.message());
  }
  std::ranges::sort(paths);
  return paths;
}

OpenFile::OpenFile(const std::string& path, int flags, const std::string& name)
    : name_(name.empty() ? path : name), file_(::open(path.c_str(), flags | O_CLOEXEC, 0600)) {
  check(file_.get(), (flags & O_CREAT) != 0 ? "create" : "open");
}

void OpenFile::check(long result, std::string_view action) const {
  if (result < 0) {
    os::fail_with_errno(fmt::format("{} '{}'", action, name_));
  }
}

std::size_t OpenFile::read(std::uint64_t offset, std::span<std::byte> room) const {
  std::size_t done = 0;
  for (ssize_t size = 1; size > 0 && done < room.size(); done += size) {
    size = ::pread(get(), room.data() + done, room.size() - done, static_cast<off_t>(offset + done));
    check(size, "read");
  }
  std::ranges::fill(room.subspan(done), std::byte{0});
  return done;
}

void OpenFile::write(std::uint64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t size = ::pwrite(get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    check(size, "write");
    bytes = bytes.subspan(size);
    offset += size;
  }
}

void OpenFile::write_zeros(Range range) const {
  if (::fallocate(get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(range.start),
                  static_cast<off_t>(range.size())) == 0) {
    return;
  }
  const std::vector<std::byte> zeros(mebibyte);
  for (std::uint64_t at = range.start; at < range.end; at += zeros.size()) {
    write(at, std::span(zeros).first(std::min(zeros.size(), range.end - at)));
  }
}

void OpenFile::copy_from(const OpenFile& source, Range range) const {
  std::vector<std::byte> buffer;
  const auto end = static_cast<off_t>(range.end);
  for (off_t at = static_cast<off_t>(range.start);
       (at = ::lseek(source.get(), at, SEEK_DATA)) >= 0 && at < end;) {
    const Bytes size = std::min(::lseek(source.get(), at, SEEK_HOLE), end) - at;
    // Linux refuses `copy_file_range` between two file systems.
    if (off_t target = at; ::copy_file_range(source.get(), &at, get(), &target, size, 0) <= 0) {
      buffer.resize(std::min(size, 4 * mebibyte));
      source.read(at, buffer);
      write(at, buffer);
      at += static_cast<off_t>(buffer.size());
    }
  }
}

void OpenFile::resize(std::uint64_t size) const {
  check(::ftruncate(get(), static_cast<off_t>(size)), "resize");
}

void OpenFile::sync() const {
  // Some file systems cannot sync a directory.
  if (::fsync(get()) != 0 && errno != EINVAL) {
    check(-1, "write");
  }
}

std::uint64_t OpenFile::checksum_of_tail(Range range) const {
  std::array<std::byte, 64> room{};
  const std::span bytes = std::span(room).first(std::min(range.size(), room.size()));
  read(range.end - bytes.size(), bytes);
  return image::checksum(bytes);
}

std::uint64_t OpenFile::checksum(std::uint64_t size) const {
  std::uint64_t sum = 0;
  std::vector<std::byte> piece;
  for (std::uint64_t offset = 0; offset < size; offset += piece.size()) {
    piece.resize(std::min(size - offset, mebibyte));
    read(offset, piece);
    sum = image::checksum(piece, sum);
  }
  return sum;
}

OpenFile open_job_file(const std::string& path, const std::string& name) {
  return {path, O_RDONLY | O_NONBLOCK | (os::FileSystem(path.c_str()).is_nfs() ? O_DIRECT : 0), name};
}

void copy_durably(const std::string& source, const std::string& target) {
  const std::string unfinished = parent_of(target) + "/.ductile-copy";
  ::unlink(unfinished.c_str());
  const OpenFile original = open_job_file(source);
  const FileStatus status = original.status();
  const OpenFile copy(unfinished, O_WRONLY | O_CREAT | O_EXCL, target);
  try {
    copy.copy_from(original, {0, status.stamp.size});
    copy.resize(status.stamp.size);
    copy.sync();
    set_mode_and_time(unfinished, status.mode, status.stamp.modified);
    os::check(::rename(unfinished.c_str(), target.c_str()), fmt::format("create '{}'", target));
  } catch (const Error&) {
    ::unlink(unfinished.c_str());
    throw;
  }
}

void set_mode_and_time(const std::string& path, std::uint32_t mode, std::int64_t modified) {
  // Failures are ignored: only a file's owner may set either, and only the owner's job can have changed the
  // mode.
  ::chmod(path.c_str(), mode & ALLPERMS);
  const std::array times{timespec{.tv_nsec = UTIME_OMIT},
                         timespec{modified / os::second, modified % os::second}};
  ::utimensat(AT_FDCWD, path.c_str(), times.data(), 0);
}

void write_durably(const std::string& path, std::string_view text) {
  const std::string unfinished = path + ".new";
  const OpenFile file(unfinished, O_WRONLY | O_CREAT | O_TRUNC, path);
  file.write(0, std::as_bytes(std::span(text)));
  file.sync();
  os::check(::rename(unfinished.c_str(), path.c_str()), fmt::format("create '{}'", path));
  make_durable(parent_of(path));
}

void create_folder(const std::string& path) {
  if (::mkdir(path.c_str(), 0700) == 0) {
    make_durable(parent_of(path));
  } else if (errno != EEXIST) {
    os::fail_with_errno(fmt::format("create '{}'", path));
  }
}

void make_durable(const std::string& path) {
  OpenFile(path, O_RDONLY).sync();
}

Attributes read_attributes(const std::string& path) {
  struct stat status {};
  os::check(::stat(path.c_str(), &status), fmt::format("examine '{}'", path));
  Attributes attributes{status.st_mode & ALLPERMS, status.st_uid, status.st_gid};
  std::array<char, XATTR_LIST_MAX> names;
  std::array<char, XATTR_SIZE_MAX> value;
  const ssize_t end = ::listxattr(path.c_str(), names.data(), names.size());
  for (const char* name = names.data(); name - names.data() < end; name += std::strlen(name) + 1) {
    if (const ssize_t size = ::getxattr(path.c_str(), name, value.data(), value.size()); size >= 0) {
      attributes.extended[name].assign(value.data(), size);
    }
  }
  return attributes;
}

void restore_attributes(const std::string& path, const Attributes& old) {
  // Extended attributes need the right to read and write.
  ::chmod(path.c_str(), old.mode | S_IRUSR | S_IWUSR);
  const Attributes present = read_attributes(path);
  for (const auto& [name, value] : present.extended) {
    if (!old.extended.contains(name)) {
      ::removexattr(path.c_str(), name.c_str());
    }
  }
  for (const auto& [name, value] : old.extended) {
    ::setxattr(path.c_str(), name.c_str(), value.data(), value.size(), 0);
  }
  if (present.owner != old.owner || present.group != old.group) {
    [[maybe_unused]] const int result = ::chown(path.c_str(), old.owner, old.group);
  }
  ::chmod(path.c_str(), old.mode);
}

}  // namespace ductile::undo
