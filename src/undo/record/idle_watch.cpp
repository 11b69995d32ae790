#include "undo/record/idle_watch.hpp"

#include <sys/stat.h>

#include <utility>

#include "base/error_of.hpp"
#include "os/clock.hpp"

namespace ductile::undo {
namespace {

using State = IdleRecord::State;

/// The hooks wait while the recorder looks.
constexpr os::Nanoseconds longest_look = 10 * os::millisecond;
/// A file that is used again costs a sync each time, so few of those become idle in one look.
constexpr int most_repeated_per_look = 1;

/// Returns nothing unless the path is a regular file that can be examined. The job may have made its
/// directory unreadable.
std::optional<FileStatus> examine_file(const std::string& path) {
  std::optional<FileStatus> status;
  error_of([&] { status = examine(path); });
  return status && S_ISREG(status->mode) ? status : std::nullopt;
}

}  // namespace

IdleWatch::Watched& IdleWatch::use(const std::string& path) {
  auto& entry = *paths_.try_emplace(path).first;
  Watched& watched = entry.second;
  watched.is_used = true;
  if (!std::exchange(watched.is_queued, true)) {
    busy_paths_.push_back(&entry);
  }
  if (const std::optional<Stamp> left = std::exchange(watched.idle_stamp, std::nullopt)) {
    const bool is_as_left = examine_file(path).value_or(FileStatus()).stamp == *left;
    log_({path, is_as_left ? State::resumed : State::disturbed}, true);
  }
  return watched;
}

void IdleWatch::before_change(const std::string& path, const FileStatus& file, TrackedFile* slot) {
  use(path).file = file;
  counters_[{file.device, file.stamp.inode}].slot = slot;
  if (slot != nullptr && (slot->activity & TrackedFile::idle_bit) != 0) {
    resumed_.push_back(slot);
  }
}

void IdleWatch::publish() {
  for (TrackedFile* slot : std::exchange(resumed_, {})) {
    slot->activity &= ~TrackedFile::idle_bit;
    // The next append is reported, so that a crash before the next look leaves no doubt about a single line.
    slot->appends_to_report = std::max<std::int64_t>(slot->appends_to_report, 1);
  }
}

std::optional<FileStatus> IdleWatch::examine_own(const std::string& path, Watched& watched) {
  const std::optional<FileStatus> status = examine_file(path);
  if (status && watched.file && !status->is_same_file(*watched.file)) {
    log_({path, State::disturbed}, false);
  }
  watched.file = status;
  return status;
}

bool IdleWatch::is_unchanged(const FileStatus& file, bool marks_idle) {
  const auto found = counters_.find({file.device, file.stamp.inode});
  if (found == counters_.end()) {
    return true;
  }
  auto& [slot, last_activity] = found->second;
  std::uint64_t activity = slot != nullptr ? slot->activity.load() : TrackedFile::change_under_way;
  return std::exchange(last_activity, activity) == activity && activity % TrackedFile::change_begun == 0 &&
         (!marks_idle || slot->activity.compare_exchange_strong(activity, activity | TrackedFile::idle_bit));
}

bool IdleWatch::try_to_retire(const std::string& path, Watched& watched) {
  watched.file = watched.file ? watched.file : examine_file(path);
  if (!watched.file) {
    return true;
  }
  // On NFS, to examine a file that is being written would flush it.
  const FileStatus held = *watched.file;
  if (!is_unchanged(held, true)) {
    return false;
  }
  // A file with several names could be written under another.
  if (const auto status = examine_own(path, watched);
      status && status->is_same_file(held) && status->links == 1) {
    watched.idle_stamp = status->stamp;
    watched.has_been_idle = true;
    log_({path, State::idle, status->stamp, status->changed}, false);
  }
  return true;
}

bool IdleWatch::look_for_idle_files() {
  const os::Nanoseconds deadline = os::now() + longest_look;
  int repeated = 0;
  bool has_found_any = false;
  for (std::size_t count = busy_paths_.size(); count > 0 && os::now() < deadline; --count) {
    auto* entry = busy_paths_.front();
    auto& [path, watched] = *entry;
    busy_paths_.pop_front();
    const bool was_idle = watched.has_been_idle;
    if (std::exchange(watched.is_used, false) || (was_idle && repeated == most_repeated_per_look)) {
      if (watched.file) {
        is_unchanged(*watched.file, false);
      }
    } else if (try_to_retire(path, watched)) {
      watched.is_queued = false;
      repeated += was_idle ? 1 : 0;
      has_found_any = has_found_any || watched.idle_stamp;
      continue;
    }
    busy_paths_.push_back(entry);
  }
  return has_found_any;
}

std::optional<Stamp> IdleWatch::find_final_stamp(const std::string& path) {
  Watched& watched = paths_[path];
  const std::optional<FileStatus> status = watched.idle_stamp ? std::nullopt : examine_own(path, watched);
  return status ? std::optional(status->stamp) : std::nullopt;
}

}  // namespace ductile::undo
