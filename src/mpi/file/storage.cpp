#include "mpi/file/storage.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "mpi/file/tuning.hpp"
#include "os/file_size_signal.hpp"
#include "os/system_error.hpp"

namespace ductile::mpi::io {
namespace {

ErrorClass class_of_errno(int cause) {
  switch (cause) {
    case ENOENT:
      return ErrorClass::no_such_file;
    case EISDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case ENOTDIR:
      return ErrorClass::bad_file;
    case EACCES:
    case EPERM:
      return ErrorClass::access;
    case EROFS:
      return ErrorClass::read_only;
    case EEXIST:
      return ErrorClass::file_exists;
    case EBUSY:
    case ETXTBSY:
      return ErrorClass::file_in_use;
    case ENOSPC:
      return ErrorClass::no_space;
    case EDQUOT:
      return ErrorClass::quota;
    case ENOMEM:
      return ErrorClass::no_mem;
    default:
      return ErrorClass::io;
  }
}

[[noreturn]] void fail_on_file(const char* action, std::string_view path, int cause) {
  // MPI_Error_string has room for 512 characters, and the cause must be among them.
  constexpr std::size_t longest_shown = 300;
  fail(class_of_errno(cause), "cannot {} '{}{}': {}", action, path.substr(0, longest_shown),
       path.size() > longest_shown ? "..." : "", os::ErrorText(cause).view());
}

struct flock lock_of(short type, Extent extent) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = extent.begin, .l_len = extent.end - extent.begin};
}

/// If it returns false, errno says why.
bool write_whole(const os::Descriptor& file, FileRun run) {
  while (!run.bytes.empty()) {
    const ssize_t step = os::retry_interrupted(
        [&] { return ::pwrite(file.get(), run.bytes.data(), run.bytes.size(), run.offset); });
    if (step <= 0) {
      errno = step == 0 ? ENOSPC : errno;
      return false;
    }
    ++the_file_statistics.writes;
    the_file_statistics.bytes_written += step;
    run = {run.offset + step, run.bytes.subspan(step)};
  }
  return true;
}

}  // namespace

template <class Call>
auto FileStorage::attempt(const char* action, Call call) const {
  const auto result = os::retry_interrupted(call);
  if (result < 0) {
    fail_on_file(action, path_, errno);
  }
  return result;
}

FileStorage::Lock::Lock(const FileStorage& storage, Extent extent, Direction direction)
    : storage_(storage), extent_(extent) {
  struct flock lock = lock_of(direction == Direction::read ? F_RDLCK : F_WRLCK, extent);
  storage.attempt("lock", [&] { return ::fcntl(storage.descriptor_.get(), F_OFD_SETLKW, &lock); });
}

FileStorage::Lock::~Lock() {
  struct flock lock = lock_of(F_UNLCK, extent_);
  ::fcntl(storage_.descriptor_.get(), F_OFD_SETLK, &lock);
}

FileStorage::FileStorage(std::string path, int flags, mode_t permissions) : path_(std::move(path)) {
  const auto open_for = [&](int access) {
    return ::open(path_.c_str(), (flags & ~O_ACCMODE) | access | O_CLOEXEC, permissions);
  };
  const int wanted = flags & O_ACCMODE;
  os::refresh_names_of(path_);
  if (wanted == O_WRONLY) {
    descriptor_ = os::Descriptor(open_for(O_RDWR));
  }
  is_readable_ = descriptor_ || wanted != O_WRONLY;
  if (!descriptor_) {
    descriptor_ = os::Descriptor(attempt("open", [&] { return open_for(wanted); }));
  }
  struct stat facts {};
  attempt("examine", [&] { return ::fstat(descriptor_.get(), &facts); });
  if (S_ISDIR(facts.st_mode)) {
    fail_on_file("open", path_, EISDIR);
  }
}

bool FileStorage::can_lock() const {
  struct flock lock = lock_of(F_RDLCK, {0, 1});
  return ::fcntl(descriptor_.get(), F_OFD_GETLK, &lock) == 0;
}

bool FileStorage::try_set_trial_lock(Displacement byte, bool is_locked) const {
  struct flock lock = lock_of(is_locked ? F_WRLCK : F_UNLCK, {byte, byte + 1});
  return ::fcntl(descriptor_.get(), F_OFD_SETLK, &lock) == 0;
}

bool FileStorage::sees_lock_on(Displacement byte) const {
  struct flock lock = lock_of(F_WRLCK, {byte, byte + 1});
  return ::fcntl(descriptor_.get(), F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool FileStorage::is_cached_by_host() const {
  struct statfs facts {};
  return ::fstatfs(descriptor_.get(), &facts) == 0 && facts.f_type == NFS_SUPER_MAGIC;
}

Bytes FileStorage::read(Displacement offset, std::span<std::byte> bytes) const {
  Bytes done = 0;
  for (ssize_t step = 1; step > 0 && done < bytes.size(); done += step) {
    step = attempt("read", [&] {
      return ::pread(descriptor_.get(), &bytes[done], bytes.size() - done, offset + static_cast<off_t>(done));
    });
    ++the_file_statistics.reads;
    the_file_statistics.bytes_read += step;
  }
  return done;
}

void FileStorage::write(Displacement offset, std::span<const std::byte> bytes) const {
  write(std::array{FileRun{offset, bytes}});
}

void FileStorage::write(std::span<const FileRun> runs) const {
  attempt("write", [&] {
    // The guard against SIGXFSZ takes two system calls, so all the runs share one.
    const os::FileSizeSignalGuard guard;
    return std::ranges::all_of(runs, [&](const FileRun& run) { return write_whole(descriptor_, run); }) ? 0
                                                                                                        : -1;
  });
}

Displacement FileStorage::size() const {
  // Unlike fstat, this asks a network file system what other hosts have done.
  struct statx facts {};
  attempt("examine", [&] {
    return ::statx(descriptor_.get(), "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &facts);
  });
  return static_cast<Displacement>(facts.stx_size);
}

void FileStorage::resize(Displacement size) const {
  attempt("resize", [&] {
    const os::FileSizeSignalGuard guard;
    return ::ftruncate(descriptor_.get(), size);
  });
}

void FileStorage::preallocate(Displacement size) const {
  attempt("allocate space for", [&] {
    const os::FileSizeSignalGuard guard;
    errno = size > 0 ? ::posix_fallocate(descriptor_.get(), 0, size) : 0;
    return errno == 0 ? 0 : -1;
  });
}

void FileStorage::sync() const {
  // A device such as /dev/null has nothing to flush, and says so by EINVAL.
  attempt("flush", [&] { return ::fsync(descriptor_.get()) == 0 || errno == EINVAL ? 0 : -1; });
}

void FileStorage::close() {
  if (descriptor_ && ::close(descriptor_.release()) != 0 && errno != EINTR) {
    fail_on_file("close", path_, errno);
  }
}

void remove_file(const std::string& path) {
  os::refresh_names_of(path);
  if (::unlink(path.c_str()) != 0) {
    fail_on_file("delete", path, errno);
  }
}

}  // namespace ductile::mpi::io
