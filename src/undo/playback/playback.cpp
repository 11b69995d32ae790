// How a Playback changes files. Each step looks at what is there, so it can be repeated.

#include "undo/playback/playback.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/ids.hpp"
#include "os/system_error.hpp"
#include "undo/log/file_access.hpp"
#include "undo/log/log_file.hpp"
#include "undo/playback/old_contents.hpp"
#include "undo/protocol.hpp"

namespace ductile::undo {
namespace {

/// The file that was at a path and the one that has replaced it may both have to be set aside.
std::string name_for_contents(const std::string& path, const PathHistory& history) {
  return history.name && history.file ? path + ".replaced" : path;
}

bool leads_to(const std::string& link, const std::string& target) {
  std::error_code error;
  return std::filesystem::read_symlink(link, error).native() == target;
}

}  // namespace

void Playback::set_contents_aside(const std::string& path, const PathHistory& history) {
  const bool is_shared_log = shared_logs_.contains(path);
  if (!history.file && !is_shared_log) {
    return;
  }
  const std::uint64_t old_size = history.file ? history.file->stamp.size : 0;
  const std::string& body = history.body(path);
  const bool is_unchanged =
      history.ranges.empty() && examine(body)->stamp.size <= old_size && !aside_.find_copy(path);
  // What an earlier segment keeps is no file of the user's any more.
  if (is_unchanged || path_below(path, order_.scope.folder)) {
    return;
  }
  RangeSet changed({accepted_.contains(path) ? 0 : old_size, to_the_end});
  for (const SavedRange& saved : history.ranges) {
    changed.add({saved.record.range.start, std::min(saved.record.range.end, old_size)});
  }
  aside_.copy(body, name_for_contents(path, history), changed);
  set_aside_.insert(path);
}

void Playback::remove_new_entry(const std::string& path, const PathHistory& history) {
  const std::optional<FileStatus> present = look_at(path);
  if (!history.name || !present || shared_logs_.contains(path)) {
    return;
  }
  const NameRecord& old = *history.name;
  if (S_ISDIR(present->mode)) {
    if (!S_ISDIR(old.found.mode) && ::rmdir(path.c_str()) != 0) {
      if (old.found.mode != 0 || (errno != ENOTEMPTY && errno != EEXIST)) {
        os::fail_with_errno(fmt::format("remove the directory '{}'", path));
      }
      warnings_.push_back(
          fmt::format("the directory '{}' stays, since it holds files that are not the job's; remove it "
                      "before a restart if the job needs to make it anew",
                      path));
    }
    return;
  }
  const bool is_original = history.file              ? present->is_same_file(*examine(old.target))
                           : S_ISLNK(old.found.mode) ? leads_to(path, old.target)
                                                     : (present->mode & S_IFMT) == (old.found.mode & S_IFMT);
  if (!is_original && kept_.contains({present->device, present->stamp.inode})) {
    // The file is one that the log keeps, and goes back to its old name.
    os::check(::unlink(path.c_str()), fmt::format("remove '{}'", path));
  } else if (!is_original) {
    aside_.move(path);
    set_aside_.insert(path);
  }
}

void Playback::bring_back_name(const std::string& path, const PathHistory& history) {
  const std::uint32_t mode = history.name ? history.name->found.mode : 0;
  if (mode == 0 || examine(path)) {
    return;
  }
  const std::string& target = history.name->target;
  const std::string action = fmt::format("bring back '{}'", path);
  if (S_ISDIR(mode)) {
    os::check(::mkdir(path.c_str(), mode | S_IRWXU), action);
  } else if (S_ISLNK(mode)) {
    os::check(::symlink(target.c_str(), path.c_str()), action);
  } else if (S_ISREG(mode)) {
    const FileStatus kept = *examine(target);
    const bool has_foreign_name = kept.links > 1 && kept_[{kept.device, kept.stamp.inode}];
    if (has_foreign_name || ::link(target.c_str(), path.c_str()) != 0) {
      copy_durably(target, path);
    }
  } else if (S_ISFIFO(mode)) {
    os::check(::mkfifo(path.c_str(), mode), action);
  }
}

void Playback::bring_back_contents(const std::string& path, const PathHistory& history) {
  const Stamp& old = history.file->stamp;
  const FileStatus present = *examine(path);
  if (!history.ranges.empty() || present.stamp.size != old.size) {
    if (::access(path.c_str(), W_OK) != 0) {
      ::chmod(path.c_str(), present.mode | S_IWUSR);
    }
    const OpenFile file(path, O_WRONLY);
    file.resize(old.size);
    OldContents contents(history, history_.logs);
    std::vector<std::byte> bytes;
    for (const auto& [end, piece] : contents.pieces()) {
      if (piece.saved->record.kind == RangeRecord::Kind::zeros) {
        file.write_zeros(piece.range);
      } else {
        bytes.resize(piece.range.size());
        contents.read(piece, piece.range.start, bytes);
        file.write(piece.range.start, bytes);
      }
    }
    file.sync();
  }
  // A return that was killed may have left the file writable.
  set_mode_and_time(path, is_repeated_ ? history.file->mode : present.mode, old.modified);
  if (history.attributes) {
    restore_attributes(path, *history.attributes);
  }
}

void Playback::finish_directories() const {
  std::set<std::string> changed;
  std::for_each(history_.paths.rbegin(), history_.paths.rend(), [&](const auto& entry) {
    const auto& [path, history] = entry;
    if (history.name && changed.insert(parent_of(path)).second &&
        ::access(parent_of(path).c_str(), R_OK) == 0) {
      make_durable(parent_of(path));
    }
    if (history.name && history.name->attributes) {
      restore_attributes(path, *history.name->attributes);
    }
  });
}

void Playback::redirect_links() {
  namespace fs = std::filesystem;
  const Relocation& relocation = order_.scope.relocation;
  std::size_t count = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(relocation.root, fs::directory_options::skip_permission_denied,
                                              error);
       entry != end(entry); entry.increment(error)) {
    const std::string& path = entry->path().native();
    if (path == parent_of(order_.scope.folder)) {
      entry.disable_recursion_pending();
    }
    const std::string target = entry->is_symlink(error) ? fs::read_symlink(path, error).native() : "";
    const std::string counterpart = relocation.apply(target);
    // A link may stand in for what was left out of the copy.
    if (counterpart != target && !path_below(counterpart, path) &&
        (examine(counterpart) || !examine(target))) {
      const std::string fresh = parent_of(path) + "/.ductile-link";
      ::unlink(fresh.c_str());
      os::check(
          ::symlink(counterpart.c_str(), fresh.c_str()) != 0 ? -1 : ::rename(fresh.c_str(), path.c_str()),
          fmt::format("redirect the link '{}'", path));
      ++count;
    }
  }
  if (count > 0) {
    warnings_.push_back(
        fmt::format("symbolic links that led into the old run directory now lead into '{}' ({} in all)",
                    relocation.root, count));
  }
}

std::vector<std::string> Playback::carry_out() {
  for (const auto& [inode, link] : history_.earlier_links) {
    if (examine(link)->links > 1) {
      copy_durably(link, link);
    }
  }
  for (const auto& [path, history] : history_.paths) {
    set_contents_aside(path, history);
  }
  for (int count = 0; const auto& [path, kept] : history_.consumed) {
    aside_.copy(kept, fmt::format("{}.used-up-{}", path, ++count), RangeSet({0, to_the_end}));
  }
  for (const auto& [path, old_size] : foreign_tails_) {
    if (!history_.paths.contains(path) || !history_.paths.at(path).name) {
      aside_.copy(path, path, RangeSet({old_size, to_the_end}));
    }
  }
  aside_.sync();
  // The order is reversed, since a directory sorts before what is in it.
  std::for_each(history_.paths.rbegin(), history_.paths.rend(),
                [this](const auto& entry) { remove_new_entry(entry.first, entry.second); });
  aside_.sync();
  for (const auto& [path, history] : history_.paths) {
    bring_back_name(path, history);
    if (shared_logs_.contains(path)) {
      remove_own_appends(path, history);
    } else if (history.file) {
      bring_back_contents(path, history);
    }
  }
  for (const std::string& path : missing_) {
    ::close(os::check(::open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666),
                      fmt::format("create '{}'", path)));
  }
  finish_directories();
  if (has_links_to_redirect()) {
    redirect_links();
  }
  if (!history_.earlier_links.empty()) {
    LogSegments(order_.scope.folder).close_kept_links(order_.scope.first);
  }
  return {set_aside_.begin(), set_aside_.end()};
}

}  // namespace ductile::undo
