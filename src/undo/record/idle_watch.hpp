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
class IdleWatch {
 public:
  /// `log` is told whether its record must be durable before the ranks go on.
  explicit IdleWatch(std::function<void(const IdleRecord&, bool)> log) : log_(std::move(log)) {}

  /// The file at the path is about to be changed. `slot` is null if the hooks do not count its changes.
  void before_change(const std::string& path, const FileStatus& file, TrackedFile* slot);
  /// The path is about to be made, removed or replaced.
  void before_name_change(const std::string& path);
  /// Call this once the records are durable. The hooks then need not ask any more about the files that were
  /// idle.
  void publish();

  /// Logs the files that have not been used since the last call. No announced change may be outstanding.
  /// Says whether there were any.
  bool look_for_idle_files();
  /// How the ranks have left the path, for a seal. Nothing if it is no file, or has been logged as idle.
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
  /// Says whether the hooks have left the file alone since the last call. With `holds`, they must then ask
  /// before they change it.
  bool is_unchanged(const FileStatus& file, bool holds);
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
