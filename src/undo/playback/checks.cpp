// What a Playback finds out before it changes anything.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "os/system_error.hpp"
#include "undo/playback/old_contents.hpp"
#include "undo/playback/playback.hpp"

namespace ductile::undo {
namespace {

using image::FileAccess;

/// A copy may have new times, and then only its size tells anything.
bool is_alike(const Stamp& then, const Stamp& now, bool is_copied) {
  return then.size == now.size && (then.modified == now.modified || (is_copied && then.inode != now.inode));
}

bool is_as_job_left_it(const PathHistory& history, const FileStatus& present, bool keeps_times) {
  const auto matches = [&](const Stamp& left) {
    return is_alike(left, present.stamp, history.is_copied && !keeps_times);
  };
  if (std::ranges::any_of(history.stamps, matches)) {
    return true;
  }
  const std::int64_t modified = present.stamp.modified;
  if (history.is_copied) {
    return !history.is_sealed && (!keeps_times || modified < history.last_use);
  }
  if (!history.name && present.stamp.inode != history.last_inode) {
    return false;
  }
  // Another host may have written to the file just after the last seal, or under another name. Without a
  // seal, the user may since have renamed the file, or have put back a copy with its time.
  const std::int64_t before = history.file ? history.file->stamp.modified : 0;
  return present.changed < history.last_use ||
         (!history.is_sealed && modified >= before && modified < history.last_use);
}

}  // namespace

std::string refuse_unless_accepted(const PlaybackOrder& order, const std::string& change) {
  if (!order.accepts_changes) {
    fail(ErrorClass::other, "{}; with {} the job goes on all the same, but its results may then be wrong",
         change, acceptance_flag);
  }
  return change;
}

void Playback::refuse_foreign_change(const std::string& path, const char* verb) {
  if (accepted_.insert(path).second) {
    refuse(
        fmt::format("'{}', which the job writes, has been {} by something other than the job; put it "
                    "back with its time, as `cp -p` does",
                    path, verb));
  }
}

Playback::Playback(PlaybackOrder order)
    : order_(std::move(order)), aside_(order_.aside, order_.scope.relocation.root) {
  if (order_.scope.folder.empty()) {
    add_cuts();
    if (order_.scope.has_shared_files) {
      warnings_.emplace_back(
          "this job comes from a release that keeps no undo log; if it has run on after this checkpoint, "
          "only "
          "what it has appended to open files is taken back, and its results may be wrong");
    }
    return;
  }
  history_ = History::read(order_.scope);
  is_repeated_ = LogSegments(order_.scope.folder).find_unfinished_return().has_value();
  for (const auto& [path, history] : history_.paths) {
    if (const auto kept = history.name && history.file ? examine(history.name->target) : std::nullopt) {
      kept_[{kept->device, kept->stamp.inode}] = false;
    }
  }
  // Such changes would otherwise be blamed on another writer.
  check_unfollowed_changes();
  find_linked_files();
  check_closed_files();
  for (auto entry = history_.paths.begin(); entry != history_.paths.end();) {
    check_path(entry->first, entry->second);
    check_witnesses(entry->first, entry->second);
    entry = entry->second.name || entry->second.file ? std::next(entry) : history_.paths.erase(entry);
  }
  for (const NeededFile& file : order_.needed) {
    check_needed(file);
  }
  for (const auto& [path, size] : order_.output_sizes) {
    if (!history_.paths.contains(path)) {
      cut_later(path, size);
    }
  }
}

void Playback::find_linked_files() {
  for (const auto& [path, history] : history_.paths) {
    const std::optional<FileStatus> present = history.file ? look_at(path) : std::nullopt;
    if (present && S_ISREG(present->mode) && present->links > 1 &&
        present->stamp.inode == history.file->stamp.inode &&
        is_as_job_left_it(history, *present, order_.scope.keeps_times)) {
      linked_.try_emplace({present->device, present->stamp.inode}, history.file->stamp);
    }
  }
}

std::optional<Stamp> Playback::predict_by_other_name(const FileStatus& present) const {
  const auto found = linked_.find({present.device, present.stamp.inode});
  return found != linked_.end() ? std::optional(found->second) : std::nullopt;
}

void Playback::check_unfollowed_changes() {
  for (const auto& [program, cause] : history_.unseen_programs) {
    if (order_.scope.has_shared_files) {
      refuse(fmt::format(
          "the job has run '{}' since, which {}, so that its changes to files cannot be taken back", program,
          cause));
    }
  }
  for (const auto& [path, kept] : history_.consumed) {
    refuse(
        fmt::format("something has supplied '{}' anew since, and the job has used it up, which cannot "
                    "be repeated; the file is in '{}'",
                    path, order_.accepts_changes ? order_.aside : kept));
  }
}

void Playback::cut_later(const std::string& path, std::uint64_t size) {
  if (const auto present = examine(path); present && S_ISREG(present->mode) && present->stamp.size > size) {
    history_.paths[path].file = {.mode = present->mode, .stamp = {size, present->stamp.modified}};
  }
}

void Playback::add_cuts() {
  for (const NeededFile& file : order_.needed) {
    const std::optional<FileStatus> present = examine(file.path);
    if (!present || (file.access != FileAccess::read && ::access(file.path.c_str(), W_OK) != 0)) {
      os::fail_with_errno(fmt::format("use '{}', which the program had open", file.path));
    }
    const std::uint64_t size = std::ranges::max(file.stamps).size;
    if (file.access != FileAccess::read && present->stamp.size < size) {
      fail(ErrorClass::other, "'{}', which the program was writing, had {} bytes and now has only {}",
           file.path, size, present->stamp.size);
    }
    if (file.access != FileAccess::read) {
      cut_later(file.path, size);
    }
  }
}

std::optional<FileStatus> Playback::look_at(const std::string& path) const {
  for (std::string above = parent_of(path); above != "/"; above = parent_of(above)) {
    if (history_.paths.contains(above) && !S_ISDIR(examine(above).value_or(FileStatus()).mode)) {
      return std::nullopt;
    }
  }
  return examine(path);
}

void Playback::check_path(const std::string& path, PathHistory& history) {
  if (path_below(path, order_.scope.folder)) {
    // The path is a file that the log keeps for an earlier checkpoint, unless that has been removed since.
    history = examine(path) ? std::move(history) : PathHistory();
    return;
  }
  const auto is_unsaved = [](const SavedRange& saved) {
    return saved.record.kind == RangeRecord::Kind::unsaved;
  };
  if (std::ranges::any_of(history.ranges, is_unsaved)) {
    refuse_foreign_change(path, "created");
    std::erase_if(history.ranges, is_unsaved);
  }
  if (history.name && history.file && !examine(history.name->target)) {
    fail(ErrorClass::other, "the undo log has lost '{}', in which it kept '{}'", history.name->target, path);
  }
  if (history.was_taken_away) {
    warnings_.push_back(fmt::format(
        "'{}' was moved or removed while the job ran, so what the job had written to it is not taken back",
        path));
  }
  const std::optional<FileStatus> present = look_at(path);
  if (!present && !history.stamps.empty()) {
    // If the job has renamed a file to this path, someone else may have renamed it further.
    for (auto& [file, has_foreign_name] : kept_) {
      has_foreign_name = has_foreign_name || file.second == history.stamps.back().inode;
    }
  }
  if (present && S_ISREG(present->mode)) {
    check_foreign_change(path, history, *present);
  } else if (!history.name && order_.carried.contains(path)) {
    history = {};
  } else if (!history.name && history.is_reshaped) {
    refuse_foreign_change(path, "removed");
    history = {};
  } else if (!history.name && history.file) {
    warnings_.push_back(
        fmt::format("'{}', to which the job appends, has been removed by something else", path));
    history = {};
  }
}

void Playback::check_witnesses(const std::string& path, const PathHistory& history) {
  if (history.witnesses.empty() || !history.file || ::access(history.body(path).c_str(), R_OK) != 0) {
    return;
  }
  if (!OldContents(history, history_.logs).agrees_with_witnesses(history.body(path))) {
    refuse_foreign_change(path, "changed");
  }
}

void Playback::check_foreign_change(const std::string& path, PathHistory& history,
                                    const FileStatus& present) {
  const bool is_own = is_repeated_ || is_as_job_left_it(history, present, order_.scope.keeps_times) ||
                      predict_by_other_name(present);
  const bool has_only_appended = !history.is_reshaped && (history.file || !history.appended.list().empty());
  if (!has_only_appended) {
    // What has happened to a file that the job has made or removed since does not matter to the return.
    const bool was_disturbed = history.is_disturbed && !history.name;
    if (!is_own || was_disturbed) {
      refuse_foreign_change(path, "changed");
    }
    return;
  }
  if (history.is_disturbed && !history.has_other_appender) {
    warnings_.push_back(fmt::format(
        "'{}', to which the job appends, was changed or moved while the job ran, so lines may come twice",
        path));
  }
  check_appended_file(path, history, is_own);
}

std::optional<Stamp> Playback::predict(const std::string& path) const {
  const auto found = history_.paths.find(path);
  if (found == history_.paths.end()) {
    const std::optional<FileStatus> present = examine(path);
    return present ? std::optional(predict_by_other_name(*present).value_or(present->stamp)) : std::nullopt;
  }
  const PathHistory& history = found->second;
  if (history.file) {
    return history.file->stamp;
  }
  return history.name->found.mode != 0 ? std::optional(history.name->found.stamp) : std::nullopt;
}

void Playback::check_missing(const NeededFile& file) {
  if (file.access == FileAccess::read || ::access(parent_of(file.path).c_str(), W_OK) != 0) {
    errno = ENOENT;
    os::fail_with_errno(fmt::format("use '{}', which the program had open", file.path));
  }
  if (file.access == FileAccess::append) {
    warnings_.push_back(fmt::format("'{}', to which the job appends, is gone, and is made anew", file.path));
  } else {
    refuse_foreign_change(file.path, "removed");
  }
  missing_.push_back(file.path);
}

void Playback::check_needed(const NeededFile& file) {
  const auto history = history_.paths.find(file.path);
  const bool is_logged = history != history_.paths.end();
  const std::optional<Stamp> coming = predict(file.path);
  if (!coming) {
    return check_missing(file);
  }
  if (!is_logged && file.access != FileAccess::read && ::access(file.path.c_str(), W_OK) != 0) {
    os::fail_with_errno(fmt::format("use '{}', which the program had open", file.path));
  }
  const auto matches = [&](const Stamp& then) {
    return then.modified == 0 || is_alike(then, *coming, has_lost_times());
  };
  const bool is_shared_log = shared_logs_.contains(file.path);
  if (!is_shared_log && std::ranges::any_of(file.stamps, matches)) {
    return;
  }
  const std::uint64_t size = std::ranges::max(file.stamps).size;
  if (file.access >= FileAccess::extend && coming->size < size) {
    fail(ErrorClass::other, "'{}', which the program was writing, had {} bytes and now has only {}",
         file.path, size, coming->size);
  }
  // A file of records may happen to be open at its end.
  const bool may_be_rewritten =
      file.access == FileAccess::extend && coming->size == size && !is_known_log(file.path);
  if (!is_shared_log &&
      (file.access == FileAccess::write || may_be_rewritten || (is_logged && history->second.is_reshaped))) {
    return refuse_foreign_change(file.path, "changed");
  }
  if (file.access >= FileAccess::extend && (is_shared_log || coming->size > size)) {
    foreign_tails_[file.path] = size;
    warnings_.push_back(fmt::format(
        "the job is going to write over what something else has appended to '{}'; a copy is kept in '{}'",
        file.path, order_.aside));
  } else if (!is_shared_log) {
    warnings_.push_back(
        fmt::format("'{}' has been changed by something other than the job, which only {} it and goes on",
                    file.path, file.access == FileAccess::read ? "reads" : "appends to"));
  }
}

}  // namespace ductile::undo
