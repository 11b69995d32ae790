#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "undo/log/appended_runs.hpp"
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

  void start_run(AppendedRun run) {
    runs_.back().range.end = slot_.run_end.exchange(run.range.end);
    log_last_run();
    run.follows_other_writer = run.range.end > slot_.old_size + slot_.appended;
    // After a kill of all processes, a line that was not reported could not be told from the other writer's.
    slot_.appends_to_report = run.follows_other_writer ? reported_after_other_writer : 0;
    runs_.push_back(std::move(run));
    log_last_run();
  }

  /// A hook reports an append that has happened. It may lie within the latest run.
  void note_append(AppendedRun run) {
    const std::uint64_t end = slot_.run_end;
    if (AppendedRun& last = runs_.back(); run.range.start >= last.range.start && run.range.end <= end) {
      last.head = run.range.start == last.range.start ? std::move(run.head) : last.head;
      last.range.end = end;
      log_last_run();
    } else {
      start_run(std::move(run));
    }
    log_.flush();
  }

  /// Logs how far the latest run has come, if it has grown.
  void log_progress() {
    if (const std::uint64_t end = slot_.run_end; std::exchange(runs_.back().range.end, end) != end) {
      log_last_run();
    }
  }

  /// For the seal. The file counts as reshaped if it cannot be read at that path.
  AppendSummary summarize(const std::string& path) {
    AppendSummary summary{.is_reshaped = true};
    if (slot_.is_reshaped == 0) {
      std::vector<AppendedRun> runs = runs_;
      runs.back().range.end = slot_.run_end;
      std::erase_if(runs, [](const AppendedRun& run) { return run.range.size() == 0; });
      error_of([&] {
        const OpenFile present = open_job_file(path);
        const std::uint64_t size = present.status().stamp.size;
        if (try_to_locate(present, runs)) {
          for (AppendedRun& run : runs) {
            run.tail = present.checksum_of_tail(run.range);
          }
        }
        summary = {false, slot_.appended, std::move(runs), size, present.checksum_of_tail({0, size})};
      });
    }
    return summary;
  }

 private:
  /// So many appends are reported one by one after another writer's, at the cost of a round trip each.
  static constexpr std::int64_t reported_after_other_writer = 64;

  void log_last_run() {
    // Without its head, the run could not be found again.
    if (!runs_.back().head.empty()) {
      log_.add(RunRecord{file_, narrow<std::uint32_t>(runs_.size() - 1), runs_.back(), slot_.appended});
    }
  }

  std::uint32_t file_;
  TrackedFile& slot_;
  LogWriter& log_;
  /// The true end of the last run is in the slot.
  std::vector<AppendedRun> runs_;
};

}  // namespace ductile::undo
