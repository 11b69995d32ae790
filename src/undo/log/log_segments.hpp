#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/descriptor.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::undo {

/// The folder with the undo log of one job. The log has a *segment* for the changes after each checkpoint,
/// which is a folder with that checkpoint's number, or with 0 for the job's start. A segment holds a log file
/// for each host, and the files that those logs keep. A return to a checkpoint needs its segment and all
/// later ones.
class LogSegments {
 public:
  explicit LogSegments(std::string folder) : folder_(std::move(folder)) {}

  std::string path_of(std::uint32_t segment) const;
  /// The segments' numbers, in rising order.
  std::vector<std::uint32_t> list() const;
  std::vector<std::string> list_logs(std::uint32_t segment) const;
  /// The files that the segments before `end` keep by hard links, by the inodes that they had then. Later
  /// changes to the job's files may reach them.
  std::multimap<std::uint64_t, std::string> list_kept_links(std::uint32_t end = UINT32_MAX) const;
  /// Notes that the kept links of the segments before `end` have been replaced by copies, so that they are
  /// not listed any more.
  void close_kept_links(std::uint32_t end) const;
  /// The names under which the segments keep that file, from the oldest on.
  std::vector<std::string> find_kept_links(const FileStatus& file) const;

  /// A segment must be created before its checkpoint is committed.
  void create(std::uint32_t segment) const;
  void remove(std::uint32_t segment) const;

  /// Fails, with the cause, unless the log holds all changes since checkpoint `first`.
  void require_complete(std::uint32_t first) const;

  /// A return that has begun, and may have left the files half-way.
  struct Return {
    std::uint32_t segment = 0;
    /// The name of the folder for what the return sets aside.
    std::string aside;
  };
  std::optional<Return> find_unfinished_return() const;
  void begin_return(const Return& intent) const;
  /// Call this once the files are as they were at that checkpoint. Empties the checkpoint's segment, and
  /// removes the later ones.
  void finish_return(std::uint32_t segment) const;

 private:
  std::string folder_;
};

/// The file by which a segment states that no change is missing from it. The mark can be withdrawn even on a
/// full disk.
class CompletenessMark {
 public:
  explicit CompletenessMark(const std::string& segment);

  /// When the segment was made or last returned to, on the file system's clock.
  std::int64_t date() const { return date_; }
  void withdraw() const;

 private:
  os::Descriptor file_;
  std::int64_t date_;
};

}  // namespace ductile::undo
