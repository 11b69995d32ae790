#pragma once

// What a playback of the undo log has to be told of a checkpoint.

#include "base/function_ref.hpp"
#include "launcher/checkpoint/saved_job.hpp"
#include "undo/playback/playback.hpp"

namespace ductile::launcher {

/// The returned order lacks the needed files and the folder for what is set aside. Without a checkpoint it
/// leads to the job's start.
undo::PlaybackOrder order_playback(const SavedLaunch& launch, const SavedJob* saved);

/// The files that the checkpoint's processes had open. Only the uses that `is_wanted` accepts count.
std::vector<undo::NeededFile> list_needed_files(const SavedJob& saved, const SavedLaunch& launch,
                                                FunctionRef<bool(ProcessId, const std::string&)> is_wanted);

/// For Manifest::unwritten_files: the files that are open for writing and have not changed since `date`. If
/// the job was restored at that date, only those count that were unwritten before.
std::set<std::string> find_unwritten_files(const std::vector<image::ImageFile>& images, std::int64_t date,
                                           const std::optional<std::set<std::string>>& unwritten_before);

}  // namespace ductile::launcher
