#pragma once

#include <map>
#include <mutex>
#include <string>
#include <tuple>

#include "base/error.hpp"
#include "base/pinned.hpp"
#include "image/format.hpp"
#include "image/storing/storage_guard.hpp"
#include "os/descriptor.hpp"

namespace ductile::image {

/// Each checkpoint reads again one in so many of the blocks and files that it reuses. A disk can damage a
/// file and leave its time, which would otherwise spoil all later checkpoints, and show only at a restart.
inline constexpr std::uint64_t scrub_period = 32;

/// Storing has failed in a way that it would not if the job stood still meanwhile, and no earlier page were
/// reused.
class PassingStorageError : public Error {
 public:
  explicit PassingStorageError(const std::string& message) : Error(ErrorClass::other, message) {}
};

/// Puts mapped files into checkpoints. A file that any checkpoint of the directory has already is only
/// linked. An agent keeps one of these, so that it reads each file once. Any thread may use it.
class FileStore : Pinned {
 public:
  /// Makes the file at `path` a durable part of the checkpoint in `folder`, and returns its digest.
  Digest store(const std::string& path, const MemoryObject& object, std::int64_t modified,
               const std::string& folder, const StorageGuard& guard);

 private:
  /// The device, inode, size and time of modification.
  using Stamp = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::int64_t>;

  static Stamp stamp_of(const os::Descriptor& file);
  Digest find_digest(const os::Descriptor& file, const std::string& path);
  bool has_digest(const std::string& path, const Digest& digest);
  bool try_to_link(const Digest& digest, const std::string& folder);

  std::mutex mutex_;
  std::map<Stamp, Digest> digests_;
};

}  // namespace ductile::image
