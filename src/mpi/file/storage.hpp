#pragma once

#include <sys/types.h>

#include <cstddef>
#include <span>
#include <string>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/descriptor.hpp"
#include "os/network_files.hpp"

namespace ductile::mpi::io {

enum class Direction : bool { read, write };

/// The bytes of a file from `begin` up to `end`.
struct Extent {
  Displacement begin = 0;
  Displacement end = 0;

  Bytes size() const { return static_cast<Bytes>(end - begin); }
};

/// Bytes for a place in a file.
struct FileRun {
  Displacement offset = 0;
  std::span<const std::byte> bytes;
};

/// One rank's descriptor for a file. Its errors have MPI's classes and name the file.
class FileStorage {
 public:
  /// Keeps other ranks out of an extent, also those of this process: it belongs to the open file description.
  class Lock : Pinned {
   public:
    Lock(const FileStorage& storage, Extent extent, Direction direction);
    ~Lock();

   private:
    const FileStorage& storage_;
    Extent extent_;
  };

  FileStorage() = default;
  /// The flags are those of open(2).
  FileStorage(std::string path, int flags, mode_t permissions);

  /// What the system says of its locks.
  os::LockReach lock_reach() const { return os::find_lock_reach(descriptor_); }
  bool can_lock() const;
  /// To find out whether locks really hold, one rank locks a byte far beyond the file's end, and the others
  /// look for that. It fails if something else has locked the whole file.
  bool try_set_trial_lock(Displacement byte, bool is_locked) const;
  bool sees_lock_on(Displacement byte) const;
  /// Whether each host caches the file by itself, and only a lock brings it up to date. That is so on NFS.
  bool is_cached_by_host() const;
  /// A file that was asked for only to write is readable too, where its permissions allow.
  bool is_readable() const { return is_readable_; }

  /// It reads less only at the end of the file.
  Bytes read(Displacement offset, std::span<std::byte> bytes) const;
  void write(Displacement offset, std::span<const std::byte> bytes) const;
  void write(std::span<const FileRun> runs) const;

  Displacement size() const;
  void resize(Displacement size) const;
  void preallocate(Displacement size) const;
  void sync() const;
  /// A network file system may report only here that the disk is full.
  void close();

 private:
  template <class Call>
  auto attempt(const char* action, Call call) const;

  std::string path_;
  os::Descriptor descriptor_;
  bool is_readable_ = false;
};

void remove_file(const std::string& path);

}  // namespace ductile::mpi::io
