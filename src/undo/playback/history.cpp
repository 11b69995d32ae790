#include "undo/playback/history.hpp"

#include <sys/stat.h>

#include "os/this_process.hpp"
#include "undo/log/log_file.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {
namespace {

/// After its recorder's last sign of life, a host's ranks may have gone on for about this long.
constexpr os::Nanoseconds time_after_last_touch = touch_interval + 3 * os::second;

/// What all hosts have appended to one file in one segment.
struct SegmentAppends {
  std::uint64_t old_size = to_the_end;
  std::uint64_t appended = 0;
  std::vector<AppendedRun> runs;
  std::optional<AppendSummary> last;
  bool is_sealed = true;
  /// What the logs without a seal tell: their runs, and the offset up to which they count all appends.
  std::vector<AppendedRun> runs_so_far;
  std::uint64_t counted_end = to_the_end;
  bool are_runs_known = true;

  void add_unsealed(const std::map<std::uint32_t, RunRecord>& records, bool is_idle) {
    are_runs_known = are_runs_known && !records.empty();
    std::uint64_t own_bytes = 0;
    std::uint64_t end = 0;
    for (const auto& [index, record] : records) {
      runs_so_far.push_back(record.run);
      own_bytes = std::max(own_bytes, record.appended);
      end = std::max(end, record.run.range.end);
    }
    appended += own_bytes;
    counted_end = is_idle ? counted_end : std::min(counted_end, end);
  }

  bool shows_other_appender() const {
    std::uint64_t end = last ? last->final_size : 0;
    for (const AppendedRun& run : runs_so_far) {
      end = std::max(end, run.range.end);
    }
    return std::min(end, counted_end) > old_size + appended;
  }
};

class HistoryBuilder {
 public:
  explicit HistoryBuilder(const PlaybackScope& scope)
      : scope_(scope), directory_(examine(parent_of(scope.folder))) {
    if (scope.is_copied && scope.has_shared_files) {
      history_.earlier_links = LogSegments(scope.folder).list_kept_links(scope.first);
    }
  }

  void add_segment(const std::vector<Log>& logs) {
    std::vector<Source> sources;
    std::vector<std::pair<const Log::Entry*, std::size_t>> entries;
    for (const Log& log : logs) {
      for (const Log::Entry& entry : log.entries) {
        entries.emplace_back(&entry, sources.size());
      }
      sources.push_back({log, history_.logs.size(), {scope_.relocation.root, {log.opening.root}}});
      history_.logs.push_back(log.path);
    }
    std::ranges::stable_sort(entries, {}, [](const auto& entry) { return entry.first->sequence_number; });
    for (const auto& [entry, index] : entries) {
      if (const auto* name = std::get_if<NameRecord>(&entry->record)) {
        add(sources[index], *name);
      } else if (const auto* file = std::get_if<FileRecord>(&entry->record)) {
        add(sources[index], *file);
      } else if (const auto* range = std::get_if<RangeRecord>(&entry->record)) {
        add(sources[index], *range, entry->payload);
      } else if (const auto* attributes = std::get_if<AttributeRecord>(&entry->record)) {
        add(sources[index], *attributes);
      } else if (const auto* witnesses = std::get_if<WitnessRecord>(&entry->record)) {
        add(sources[index], *witnesses);
      } else if (const auto* program = std::get_if<UnseenProgram>(&entry->record)) {
        history_.unseen_programs.emplace(program->path, program->cause);
      }
    }
    close_segment(sources);
  }

  History finish() { return std::move(history_); }

 private:
  /// A log as it is being merged.
  struct Source {
    const Log& log;
    std::size_t index;
    Relocation relocation;
    /// For each FileRecord so far, the file of the checkpoint's time that it is about, if any.
    std::vector<std::optional<FileId>> files;
    /// For each FileRecord so far, the paths of the earlier segments' links to its file.
    std::vector<std::vector<std::string>> links;
  };

  /// Returns the path after relocation, and its history. The history is null if the path is out of scope.
  std::pair<std::string, PathHistory*> mention(const Source& source, const PathState& found) {
    const Log& log = source.log;
    const bool is_elsewhere = found.is_local && log.opening.host != os::host_name();
    if (is_elsewhere) {
      std::set<std::string>& changed = history_.other_hosts[log.opening.host];
      if (elsewhere_.emplace(log.opening.host, found.path).second && S_ISREG(found.mode)) {
        changed.insert(found.path);
      }
    }
    if (is_elsewhere || (!found.is_local && !scope_.has_shared_files)) {
      return {};
    }
    const std::string path = source.relocation.apply(found.path);
    PathHistory& history = history_.paths[path];
    const auto idle = log.idle.find(found.path);
    const bool is_idle = idle != log.idle.end();
    history.is_sealed = (!mentioned_.contains(path) || history.is_sealed) && (log.seal || is_idle);
    if (mentioned_[path].insert(source.index).second && is_idle) {
      history.stamps.push_back(idle->second.stamp);
    }
    history.is_copied = !directory_ || log.opening.directory_identity != directory_->identity();
    history.last_use =
        std::max(history.last_use, is_idle ? idle->second.changed + 1
                                           : log.last_touched + (log.seal ? 0 : time_after_last_touch));
    return {path, &history};
  }

  void add(Source& source, const NameRecord& record) {
    const auto [path, history] = mention(source, record.found);
    if (history == nullptr) {
      return;
    }
    // A file that is created and then only appended to is not reshaped. Its one record finds the name absent.
    history->is_reshaped = history->is_reshaped || record.found.mode != 0 || history->file;
    const bool is_repeated_name = !named_.insert(path).second;
    const bool is_unknown_file = S_ISREG(record.found.mode) && known_files_.insert(record.found.id).second;
    if (is_repeated_name && is_unknown_file && record.found.stamp.size > 0) {
      history_.consumed.emplace_back(path, parent_of(source.log.path) + '/' + record.target);
    }
    if (history->name) {
      return;
    }
    history->name = record;
    if (S_ISREG(record.found.mode)) {
      history->name->target = parent_of(source.log.path) + '/' + record.target;
      history->file = history->file.value_or(record.found);
      if (record.is_copy) {
        // The log keeps only a copy, so another file may get the inode.
        origins_.erase(record.found.id);
      } else {
        origins_.try_emplace(record.found.id, path);
      }
    } else {
      // Someone else has removed the file that the job had changed.
      history->was_taken_away = history->file.has_value();
      history->file.reset();
    }
  }

  void add(Source& source, const FileRecord& record) {
    const FileId& id = record.found.id;
    const auto origin = origins_.find(id);
    known_files_.insert(id);
    source.files.emplace_back();
    source.links.emplace_back();
    for (auto [link, end] = history_.earlier_links.equal_range(id.inode);
         link != end && !record.found.is_local; ++link) {
      std::optional<PathState>& kept = history_.paths[source.links.back().emplace_back(link->second)].file;
      kept = kept.value_or(record.found);
    }
    if (!record.has_name && origin != origins_.end()) {
      source.files.back() = id;
    }
    const auto [path, history] =
        record.has_name ? mention(source, record.found) : std::pair<std::string, PathHistory*>();
    if (history == nullptr) {
      return;
    }
    history->last_inode = id.inode;
    if (origin == origins_.end() && history->name) {
      // The file is younger than the checkpoint. The NameRecord of its path takes it away.
      const bool is_first = created_files_.try_emplace(path, id).first->second == id || history->is_copied;
      history->is_reshaped = history->is_reshaped || !is_first;
      return add_appends(source, path, record.found);
    }
    const std::string& first_path = origins_.try_emplace(id, path).first->second;
    PathHistory& original = history_.paths[first_path];
    original.file = original.file.value_or(record.found);
    source.files.back() = id;
    if (first_path != path) {
      original.is_reshaped = history->is_reshaped = true;
      mention(source, {.path = first_path, .is_local = record.found.is_local});
    }
    add_appends(source, path, record.found);
  }

  void add(const Source& source, const RangeRecord& record, std::uint64_t payload) {
    const std::optional<FileId>& id = source.files.at(record.file);
    for (const std::string& link : source.links.at(record.file)) {
      history_.paths[link].ranges.push_back({record, source.index, payload});
    }
    if (const auto origin = id ? origins_.find(*id) : origins_.end(); origin != origins_.end()) {
      PathHistory& history = history_.paths[origin->second];
      history.ranges.push_back({record, source.index, payload});
      history.is_reshaped = true;
    }
  }

  void add(const Source& source, const AttributeRecord& record) {
    std::vector<std::string> paths = source.links.at(record.file);
    if (const std::optional<FileId>& id = source.files.at(record.file); id && origins_.contains(*id)) {
      paths.push_back(origins_.at(*id));
    }
    for (const std::string& path : paths) {
      history_.paths[path].attributes = history_.paths[path].attributes.value_or(record.old);
    }
  }

  void add(const Source& source, const WitnessRecord& record) {
    if (const std::optional<FileId>& id = source.files.at(record.file); id && origins_.contains(*id)) {
      PathHistory& history = history_.paths[origins_.at(*id)];
      for (const WitnessRecord::Part& part : record.parts) {
        history.witnesses.emplace_back(part, history.ranges.size());
      }
    }
  }

  void add(const Source& source, const Seal& seal) {
    for (const auto& [path, stamp] : seal.stamps) {
      if (const std::string present = source.relocation.apply(path); mentioned_.contains(present)) {
        history_.paths[present].stamps.push_back(stamp);
      }
    }
    for (const std::string& path : seal.displaced) {
      if (const std::string present = source.relocation.apply(path); mentioned_.contains(present)) {
        history_.paths[present].is_reshaped = true;
      }
    }
  }

  void add_appends(const Source& source, const std::string& path, const PathState& found) {
    SegmentAppends& total = appends_[path];
    total.old_size = std::min(total.old_size, found.stamp.size);
    total.is_sealed = total.is_sealed && source.log.seal;
    if (!source.log.seal) {
      const auto runs = source.log.runs.find(source.files.size() - 1);
      total.add_unsealed(runs != source.log.runs.end() ? runs->second : std::map<std::uint32_t, RunRecord>(),
                         source.log.idle.contains(found.path));
    } else {
      const AppendSummary& summary = source.log.seal->summaries.at(source.files.size() - 1);
      history_.paths[path].is_reshaped |= summary.is_reshaped;
      total.appended += summary.appended;
      total.runs.insert(total.runs.end(), summary.runs.begin(), summary.runs.end());
      total.last = total.last && total.last->final_size > summary.final_size ? total.last : summary;
    }
  }

  void close_segment(const std::vector<Source>& sources) {
    for (const auto& [path, total] : std::exchange(appends_, {})) {
      PathHistory& history = history_.paths[path];
      history.final_state = total.is_sealed ? total.last : std::nullopt;
      const std::uint64_t end = total.is_sealed ? total.last->final_size : to_the_end;
      // The count includes a write that a kill has cut short, and which is in no run.
      if (!total.is_sealed || total.old_size + total.appended >= end) {
        history.appended.add({total.old_size, end});
      }
      // To one host, the appends of another look like those of another writer.
      history.has_other_appender |=
          total.shows_other_appender() ||
          (mentioned_[path].size() == 1 &&
           std::ranges::any_of(total.runs_so_far, &AppendedRun::follows_other_writer));
      if (total.are_runs_known) {
        history.runs.insert(history.runs.end(), total.runs_so_far.begin(), total.runs_so_far.end());
      } else {
        history.runs.push_back({.range = {total.old_size, end}});
      }
      for (const AppendedRun& run : total.runs) {
        history.appended.add({run.range.start, std::min(run.range.end, end)});
        history.runs.push_back(run);
      }
    }
    for (const Source& source : sources) {
      if (source.log.seal) {
        add(source, *source.log.seal);
      }
      for (const std::string& path : source.log.disturbed) {
        // A disturbance counts only if one log has the path. Otherwise another host's ranks may have made the
        // change.
        if (const auto logs = mentioned_.find(source.relocation.apply(path));
            logs != mentioned_.end() && logs->second.size() == 1) {
          history_.paths[logs->first].is_disturbed = true;
        }
      }
    }
    mentioned_.clear();
    named_.clear();
    known_files_.clear();
  }

  const PlaybackScope& scope_;
  std::optional<FileStatus> directory_;
  History history_;
  /// For each file that was there at the checkpoint, the paths that it had, while later records may be about
  /// it.
  std::map<FileId, std::string> origins_;
  /// For a name that the job has made, the first file that it has written there.
  std::map<std::string, FileId> created_files_;

  /// The local paths of other hosts that have been met, each with its host.
  std::set<std::pair<std::string, std::string>> elsewhere_;

  // The appends of the segment that is being merged, by path.
  std::map<std::string, SegmentAppends> appends_;
  /// For each path, the logs that are about it.
  std::map<std::string, std::set<std::size_t>> mentioned_;
  /// The paths that have a NameRecord in the segment, and the files that any of its records is about.
  std::set<std::string> named_;
  std::set<FileId> known_files_;
};

}  // namespace

History History::read(const PlaybackScope& scope) {
  const LogSegments segments(scope.folder);
  segments.require_complete(scope.first);
  HistoryBuilder builder(scope);
  for (const std::uint32_t segment : segments.list()) {
    std::vector<Log> logs;
    for (const std::string& path :
         segment >= scope.first ? segments.list_logs(segment) : std::vector<std::string>()) {
      if (scope.has_shared_files || path.substr(path.rfind('/') + 1).starts_with(os::host_name() + '-')) {
        logs.push_back(Log::read(path));
      }
    }
    builder.add_segment(logs);
  }
  return builder.finish();
}

}  // namespace ductile::undo
