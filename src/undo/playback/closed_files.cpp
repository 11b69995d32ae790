// How a Playback checks the files that the job had written and closed by the checkpoint, and that are in no
// log since. A job script may have set one up anew. Or the checkpoint directory is a backup, whose log ends
// before the job did.

#include <fcntl.h>

#include <algorithm>

#include "base/error_of.hpp"
#include "undo/playback/playback.hpp"

namespace ductile::undo {

bool Playback::has_changed(const WrittenFile& file, const FileStatus& present) const {
  if (present.stamp.size != file.stamp->size || present.stamp.modified == file.stamp->modified) {
    return present.stamp.size != file.stamp->size;
  }
  bool differs = !has_lost_times() || present.stamp.inode == file.stamp->inode;
  if (file.checksum) {
    error_of([&] { differs = OpenFile(file.path, O_RDONLY).checksum(present.stamp.size) != file.checksum; });
  }
  return differs;
}

bool Playback::is_known_log(const std::string& path) const {
  const auto file = std::ranges::find(order_.written, path, &WrittenFile::path);
  return file != order_.written.end() && file->use == WrittenFile::Use::appended;
}

void Playback::check_closed_files() {
  std::set<std::string> open;
  std::ranges::transform(order_.needed, std::inserter(open, open.end()), &NeededFile::path);
  std::vector<std::string> tolerated;
  for (const WrittenFile& file : order_.written) {
    if (!file.stamp || history_.paths.contains(file.path) || open.contains(file.path) ||
        order_.carried.contains(file.path)) {
      continue;
    }
    const std::optional<FileStatus> present = examine(file.path);
    const bool is_reshaped = file.use == WrittenFile::Use::reshaped;
    if (present && (predict_by_other_name(*present) || !has_changed(file, *present))) {
      continue;
    }
    if (present && order_.scope.is_copied) {
      refuse_change_in_copy(file.path);
    } else if (is_reshaped && (present || file.is_reused)) {
      refuse_foreign_change(file.path, present ? "changed" : "removed");
    } else {
      tolerated.push_back(file.path);
    }
  }
  if (!tolerated.empty()) {
    warnings_.push_back(fmt::format(
        "something other than the job has changed or removed '{}'{} since the checkpoint, and the job goes "
        "on "
        "with what is there now",
        tolerated.front(),
        tolerated.size() > 1 ? fmt::format(" and {} more of its files", tolerated.size() - 1) : ""));
  }
}

void Playback::refuse_change_in_copy(const std::string& path) {
  if (accepted_.insert(path).second) {
    refuse(
        fmt::format("'{}' has changed since, perhaps by the job itself, and this copy of the checkpoint "
                    "directory has no record of that",
                    path));
  }
}

}  // namespace ductile::undo
