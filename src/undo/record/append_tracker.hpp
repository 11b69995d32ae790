#pragma once

#include <string>
#include <vector>

#include "undo/log/log_file.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {

/// Follows where in one file a host's ranks append, so that a restart can tell their bytes from another
/// writer's. The hooks extend the latest run in the file's TrackedFile, and report only when they start
/// another.
class AppendTracker {
 public:
  /// `file` is the number of the FileRecord.
  AppendTracker(std::uint32_t file, TrackedFile& slot, LogWriter& log)
      : file_(file), slot_(slot), log_(log), runs_{{.range = {slot.old_size, slot.old_size}}} {}

  void start_run(AppendedRun run);
  /// A hook reports an append that has happened. It may lie within the latest run.
  void note_append(AppendedRun run);
  /// Logs how far the latest run has come, if it has grown.
  void log_progress();
  /// For the seal. The file counts as reshaped if it cannot be read at that path.
  AppendSummary summarize(const std::string& path);

 private:
  void log_last_run();

  std::uint32_t file_;
  TrackedFile& slot_;
  LogWriter& log_;
  /// The true end of the last run is in the slot.
  std::vector<AppendedRun> runs_;
};

}  // namespace ductile::undo
