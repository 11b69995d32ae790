#include "image/storing/file_store.hpp"

#include <sys/stat.h>

#include <filesystem>

#include "base/error_of.hpp"
#include "image/restore/file_access.hpp"
#include "image/restore/image_file.hpp"
#include "image/staging.hpp"
#include "os/random.hpp"

namespace ductile::image {

FileStore::Stamp FileStore::stamp_of(const os::Descriptor& file) {
  struct stat status {};
  ::fstat(file.get(), &status);
  return {status.st_dev, status.st_ino, status.st_size,
          status.st_mtim.tv_sec * os::second + status.st_mtim.tv_nsec};
}

Digest FileStore::find_digest(const os::Descriptor& file, const std::string& path) {
  const Stamp stamp = stamp_of(file);
  if (const auto known = digests_.find(stamp); known != digests_.end()) {
    return known->second;
  }
  const bool may_change_unseen = is_young(std::get<3>(stamp));
  const Digest digest = read_for_digest(file, path);
  if (!may_change_unseen && stamp == stamp_of(file)) {
    digests_[stamp] = digest;
  }
  return digest;
}

bool FileStore::has_digest(const std::string& path, const Digest& digest) {
  bool has_it = false;
  error_of([&] {
    const os::Descriptor file = open_to_read(path);
    if (os::random_number() % scrub_period == 0) {
      digests_.erase(stamp_of(file));
    }
    has_it = find_digest(file, path) == digest;
  });
  return has_it;
}

bool FileStore::try_to_link(const Digest& digest, const std::string& folder) {
  const std::string target = folder + '/' + name_of(digest);
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator(folder + "/..", unreadable)) {
    const std::string source = entry.path() / name_of(digest);
    if (::access(source.c_str(), F_OK) == 0 && has_digest(source, digest) &&
        (::link(source.c_str(), target.c_str()) == 0 || errno == EEXIST)) {
      return true;
    }
  }
  return false;
}

Digest FileStore::store(const std::string& path, const MemoryObject& object, std::int64_t modified,
                        const std::string& folder, const StorageGuard& guard) {
  const std::lock_guard lock(mutex_);
  const os::Descriptor source(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto require_unchanged = [&] {
    // On a stacked file system the devices differ.
    const auto [device, inode, size, time] = stamp_of(source);
    if (inode != object.inode || size != object.size || time != modified) {
      throw PassingStorageError(fmt::format("the mapped file '{}' has changed while it was saved", path));
    }
  };
  require_unchanged();
  const Digest digest = find_digest(source, path);
  const std::string target = folder + '/' + name_of(digest);
  if (::access(target.c_str(), F_OK) != 0 && !try_to_link(digest, folder)) {
    guard(object.size);
    // Another host may be storing the same file.
    const std::string unfinished = fmt::format("{}.{:x}", target, os::random_number());
    const std::string action = fmt::format("write '{}'", target);
    const os::Descriptor copy(
        os::check(::open(unfinished.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700), action));
    const Digest copied =
        read_for_digest(source, path, [&](std::uint64_t offset, std::span<const std::byte> piece) {
          write_fully(copy, offset, piece, target);
        });
    if (copied != digest) {
      digests_.clear();
      throw PassingStorageError(fmt::format("the mapped file '{}' has changed while it was saved", path));
    }
    os::check(::fsync(copy.get()), action);
    os::check(::rename(unfinished.c_str(), target.c_str()), action);
    digests_[stamp_of(copy)] = digest;
  }
  require_unchanged();
  return digest;
}

}  // namespace ductile::image
