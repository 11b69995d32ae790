#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "undo/log/file_access.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {

/// Finds the times in which a host's ranks leave a file alone, and logs them. Without that, a change by
/// another writer would pass for the job's own until the job has ended.
///
/// The hooks in the ranks count their changes in each file's TrackedFile, its *slot*. To mark a file as idle,
/// the watch sets the slot's idle bit, and a hook that finds the bit asks the recorder before it goes on.
class IdleWatch {
 public:
  /// `log` is told whether its record must be durable before the ranks go on.
  explicit IdleWatch(std::function<void(const IdleRecord&, bool)> log) : log_(std::move(log)) {}

  /// The file at the path is about to be changed. `slot` is null if the hooks do not count its changes.
  void before_change(const std::string& path, const FileStatus& file, TrackedFile* slot);
  /// The path is about to be made, removed or replaced.
  void before_name_change(const std::string& path) { use(path).file.reset(); }
  /// Call this once the records are durable. The hooks then need not ask any more about the files that were
  /// idle.
  void publish();

  /// Logs the files that have not been used since the last call. Says whether there were any.
  /// No hook may be between its question to the recorder and its change.
  bool look_for_idle_files();
  /// How the ranks have left the path, for the log's last record. Nothing if it is no file, or has been
  /// logged as idle.
  std::optional<Stamp> find_final_stamp(const std::string& path);

 private:
  struct Watched {
    bool is_used = true;
    bool is_queued = false;
    bool has_been_idle = false;
    std::optional<Stamp> idle_stamp;
    /// The file that the ranks have last written there, unless they have changed the name since.
    std::optional<FileStatus> file;
  };

  /// A file that the ranks have written, under whatever name.
  struct Counter {
    TrackedFile* slot = nullptr;
    std::uint64_t last_activity = 0;
  };

  Watched& use(const std::string& path);
  /// Examines the path, and logs it if the ranks' file has been replaced.
  std::optional<FileStatus> examine_own(const std::string& path, Watched& watched);
  /// Says whether the hooks have left the file alone since the last call. If they have, `marks_idle` sets
  /// the idle bit.
  bool is_unchanged(const FileStatus& file, bool marks_idle);
  /// Says whether the path needs no further look until it is used again.
  bool try_to_retire(const std::string& path, Watched& watched);

  std::function<void(const IdleRecord&, bool)> log_;
  std::map<std::string, Watched> paths_;
  std::deque<decltype(paths_)::value_type*> busy_paths_;
  /// The counters, by device and inode.
  std::map<std::pair<std::uint64_t, std::uint64_t>, Counter> counters_;
  std::vector<TrackedFile*> resumed_;
};

}  // namespace ductile::undo
