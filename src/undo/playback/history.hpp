#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "undo/log/file_access.hpp"
#include "undo/log/log_segments.hpp"
#include "undo/relocation.hpp"

namespace ductile::undo {

/// Which records a playback is about.
struct PlaybackScope {
  /// The folder of the job's LogSegments, and the first segment to play back.
  std::string folder;
  std::uint32_t first = 0;
  Relocation relocation;
  /// One process takes back what all hosts see, and each host what only it has.
  bool has_shared_files = true;
  /// Whether the checkpoint directory has been copied since the checkpoint, which may have changed times,
  /// inodes and hard links.
  bool is_copied = false;
  /// Whether the copy is known to have kept the files' times.
  bool keeps_times = false;
};

/// Old bytes in a log.
struct SavedRange {
  RangeRecord record;
  std::size_t log = 0;
  std::uint64_t payload = 0;
};

/// What the job has done to one path since the checkpoint.
struct PathHistory {
  /// What was at the path, if the job has made, removed or replaced the name. The record's target is an
  /// absolute path.
  std::optional<NameRecord> name;
  /// The file that was there, if the job may have changed it, and its old bytes with the oldest first.
  std::optional<PathState> file;
  std::vector<SavedRange> ranges;
  /// Each witness of the file, with the number of ranges that were logged before it.
  std::vector<std::pair<WitnessRecord::Part, std::size_t>> witnesses;
  /// The file's old attributes. Absent if the job has left them alone.
  std::optional<Attributes> attributes;

  /// Whether the job has done more than append to the file, or than create one and append to that.
  bool is_reshaped = false;
  /// For a file that is not reshaped: the bytes that the job has added, and the file's end as the job left
  /// it. That end is not known after a crash.
  RangeSet appended;
  /// After a crash, the runs of the last moments may be missing.
  std::vector<AppendedRun> runs;
  std::optional<AppendSummary> final_state;
  /// Whether the file has grown by more than the job has appended.
  bool has_other_appender = false;
  /// Whether something else has changed the file while the job was running, and the job has then gone on with
  /// it.
  bool is_disturbed = false;
  /// Whether something else has moved or removed the file after the job had changed it.
  bool was_taken_away = false;

  /// How the job has left the path, by the end of each segment. The last is the newest.
  std::vector<Stamp> stamps;
  /// The inode of the file that the job has last begun to change at the path.
  std::uint64_t last_inode = 0;
  /// A time after which the job has not changed the path, on the file system's clock.
  std::int64_t last_use = 0;
  bool is_sealed = true;
  /// Whether the newest record is from before the directory was copied, which may have changed times and
  /// inodes.
  bool is_copied = false;

  /// Where the contents of `file` are now.
  const std::string& body(const std::string& path) const { return name && file ? name->target : path; }
};

/// All logs from one checkpoint on, merged.
struct History {
  std::map<std::string, PathHistory> paths;
  std::vector<std::string> logs;
  /// In a copied directory, the files that earlier segments keep by hard links. Each may or may not still
  /// share its inode with a file of the job's, so it is given contents of its own, and those are taken back
  /// too.
  std::multimap<std::uint64_t, std::string> earlier_links;
  /// The cause for each path.
  std::map<std::string, std::string> unseen_programs;
  /// The files that something else has supplied, and the job has then removed, under a name that the job had
  /// already changed. Each is the path, and where the log keeps the file.
  std::vector<std::pair<std::string, std::string>> consumed;
  /// The other hosts on which the job has changed local files. For each host, those of the files that were
  /// there at the checkpoint.
  std::map<std::string, std::set<std::string>> other_hosts;

  /// Fails if a log is missing or damaged.
  static History read(const PlaybackScope& scope);
};

}  // namespace ductile::undo
