#include "undo/record/append_tracker.hpp"

#include <fcntl.h>

#include <utility>

#include "base/checked.hpp"
#include "base/error_of.hpp"
#include "undo/log/appended_runs.hpp"

namespace ductile::undo {
namespace {

/// So many appends are reported one by one after another writer's, at the cost of a round trip each.
constexpr std::int64_t reported_after_other_writer = 64;

}  // namespace

void AppendTracker::start_run(AppendedRun run) {
  runs_.back().range.end = slot_.run_end.exchange(run.range.end);
  log_last_run();
  run.follows_other_writer = run.range.end > slot_.old_size + slot_.appended;
  // After a kill of all processes, a line that was not reported could not be told from the other writer's.
  slot_.appends_to_report = run.follows_other_writer ? reported_after_other_writer : 0;
  runs_.push_back(std::move(run));
  log_last_run();
}

void AppendTracker::note_append(AppendedRun run) {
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

void AppendTracker::log_progress() {
  if (const std::uint64_t end = slot_.run_end; std::exchange(runs_.back().range.end, end) != end) {
    log_last_run();
  }
}

void AppendTracker::log_last_run() {
  // Without its head, the run could not be found again.
  if (!runs_.back().head.empty()) {
    log_.add(RunRecord{file_, narrow<std::uint32_t>(runs_.size() - 1), runs_.back(), slot_.appended});
  }
}

AppendSummary AppendTracker::summarize(const std::string& path) {
  AppendSummary summary{.is_reshaped = true};
  if (slot_.is_reshaped == 0) {
    std::vector<AppendedRun> runs = runs_;
    runs.back().range.end = slot_.run_end;
    std::erase_if(runs, [](const AppendedRun& run) { return run.range.size() == 0; });
    error_of([&] {
      const OpenFile present(path, O_RDONLY | O_NONBLOCK);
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

}  // namespace ductile::undo
