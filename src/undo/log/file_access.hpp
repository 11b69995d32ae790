#pragma once

// What both the recorder and the playback do with files. Failures name the path.

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "os/descriptor.hpp"
#include "undo/log/records.hpp"

namespace ductile::undo {

struct FileStatus {
  std::uint32_t mode = 0;
  std::uint32_t links = 0;
  std::uint64_t device = 0;
  Stamp stamp;
  std::int64_t changed = 0;
  std::int64_t birth = 0;

  /// Tells the file from a copy on any host, also from one that has got its freed inode.
  std::uint64_t identity() const { return stamp.inode ^ static_cast<std::uint64_t>(birth); }

  bool is_same_file(const FileStatus& other) const {
    return device == other.device && stamp.inode == other.stamp.inode;
  }
};

/// Both ask the file server, since an NFS client may have an old size. The first follows no symbolic link at
/// the path's end, and gives nothing if the path leads nowhere.
std::optional<FileStatus> examine(const std::string& path);
FileStatus examine(const os::Descriptor& file);

/// The rest of the path after `directory`, which is empty or starts with a slash. Nothing if the path lies
/// elsewhere.
std::optional<std::string> path_below(std::string_view path, std::string_view directory);
std::string parent_of(const std::string& path);
/// The entries, sorted. A folder that does not exist has none.
std::vector<std::filesystem::path> list_folder(const std::string& folder);

class OpenFile {
 public:
  /// `name` is for messages, if it is not the path.
  OpenFile(const std::string& path, int flags, const std::string& name = {});

  int get() const { return file_.get(); }
  const os::Descriptor& descriptor() const { return file_; }
  FileStatus status() const { return examine(file_); }

  /// What lies past the file's end reads as zeros. Returns how many bytes the file had there.
  std::size_t read(std::uint64_t offset, std::span<std::byte> room) const;
  void write(std::uint64_t offset, std::span<const std::byte> bytes) const;
  void write_zeros(Range range) const;
  /// Copies the range to the same offsets. Holes stay holes, and blocks are shared where the file system can
  /// do that.
  void copy_from(const OpenFile& source, Range range) const;
  void resize(std::uint64_t size) const;
  void sync() const;

  /// The checksum of the range's last few bytes.
  std::uint64_t checksum_of_tail(Range range) const;
  /// The checksum of the first `size` bytes.
  std::uint64_t checksum(std::uint64_t size) const;

 private:
  void check(long result, std::string_view action) const;

  std::string name_;
  os::Descriptor file_;
};

/// For reading a file that a running job may have open for writing. An NFS client then keeps its cached pages
/// whatever other hosts write. So this neither trusts the cache, nor leaves pages there for the job to find.
OpenFile open_job_file(const std::string& path, const std::string& name = {});

/// Makes a durable copy with the same mode and time. The target appears whole or not at all.
void copy_durably(const std::string& source, const std::string& target);
void set_mode_and_time(const std::string& path, std::uint32_t mode, std::int64_t modified);

/// The file appears with the whole text or not at all.
void write_durably(const std::string& path, std::string_view text);
/// Creates a folder that only its owner can use, unless it exists already.
void create_folder(const std::string& path);

/// Syncs a file or a directory.
void make_durable(const std::string& path);

/// Follows a symbolic link at the path's end.
Attributes read_attributes(const std::string& path);

/// Sets the attributes that differ. Failures are ignored: what the user may not set, the user's job cannot
/// have changed.
void restore_attributes(const std::string& path, const Attributes& old);

}  // namespace ductile::undo
