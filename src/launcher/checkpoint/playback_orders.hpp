#pragma once

// What a playback of the undo log has to be told of a checkpoint.

#include <map>

#include "base/function_ref.hpp"
#include "launcher/checkpoint/job_folder.hpp"
#include "launcher/checkpoint/saved_job.hpp"
#include "launcher/checkpoint/written_files.hpp"
#include "os/this_process.hpp"
#include "undo/playback/playback.hpp"

namespace ductile::launcher {

/// The returned order lacks the needed files and the folder for what is set aside. Without a checkpoint it
/// leads to the job's start.
inline undo::PlaybackOrder order_playback(const SavedLaunch& launch, const SavedJob* saved) {
  undo::PlaybackOrder order{{.relocation = launch.relocation}};
  if (saved == nullptr || saved->manifest.has_undo_log()) {
    order.scope.folder = JobFolder(launch.directory, launch.lineage).path();
  }
  if (saved != nullptr) {
    order.has_moved =
        saved->manifest.has_undo_log() && saved->manifest.launch.relocation.root != launch.relocation.root;
    order.scope.first = saved->folder.number;
    order.scope.is_copied =
        undo::examine(launch.directory).value().identity() != saved->manifest.directory_identity;
    order.scope.keeps_times =
        saved->manifest.examine_image_time(saved->folder.path) == saved->manifest.image_time;
    order.written = list_written_files(saved->manifest, launch);
    for (undo::WrittenFile& file : order.written) {
      file.stamp = file.host.empty() || file.host == os::host_name() ? file.stamp : std::nullopt;
    }
    for (const image::ImageFile& image : saved->images) {
      for (const image::MemoryObject& object : image.objects()) {
        if (object.has(image::MemoryObject::is_named)) {
          order.carried.insert(image.text(object.name));
        }
      }
    }
  }
  return order;
}

/// The files that the checkpoint's processes had open. Only the uses that `is_wanted` accepts count.
inline std::vector<undo::NeededFile> list_needed_files(
    const SavedJob& saved, const SavedLaunch& launch,
    FunctionRef<bool(ProcessId, const std::string&)> is_wanted) {
  std::map<std::string, undo::NeededFile> files;
  for (std::size_t index = 0; index < saved.images.size(); ++index) {
    const image::ImageFile& image = saved.images[index];
    for (const image::RequiredFile& file : image.files()) {
      const std::string path = launch.relocation.apply(image.text(file.path));
      if (!is_wanted(saved.manifest.images[index].process.value_or(ProcessId{}), path)) {
        continue;
      }
      undo::NeededFile& needed = files.try_emplace(path, undo::NeededFile{path}).first->second;
      if (!saved.manifest.unwritten_files.contains(image.text(file.path))) {
        needed.access = std::max(needed.access, file.access);
      }
      if (const undo::Stamp stamp{file.size, file.modified, file.inode};
          std::ranges::count(needed.stamps, stamp) == 0) {
        needed.stamps.push_back(stamp);
      }
    }
  }
  std::vector<undo::NeededFile> list;
  list.reserve(files.size());
  for (auto& [path, file] : files) {
    list.push_back(std::move(file));
  }
  return list;
}

/// For Manifest::unwritten_files: the files that are open for writing and have not changed since `date`. If
/// the job was restored at that date, only those count that were unwritten before.
inline std::set<std::string> find_unwritten_files(
    const std::vector<image::ImageFile>& images, std::int64_t date,
    const std::optional<std::set<std::string>>& unwritten_before) {
  std::set<std::string> paths;
  for (const image::ImageFile& image : images) {
    for (const image::RequiredFile& file : image.files()) {
      const std::string path = image.text(file.path);
      if (file.access > image::FileAccess::append && file.modified != 0 && file.modified < date &&
          (!unwritten_before || unwritten_before->contains(path))) {
        paths.insert(path);
      }
    }
  }
  return paths;
}

}  // namespace ductile::launcher
