#include "launcher/checkpoint/job_folder.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error_of.hpp"
#include "control/protocol/link_messages.hpp"
#include "launcher/common/files.hpp"
#include "undo/log/file_access.hpp"

namespace ductile::launcher {
namespace {

constexpr const char* launch_file = "/launch";

const char* file_for(JobFolder::Ending ending) {
  return ending == JobFolder::Ending::finished ? "/finished" : "/stopped";
}

SavedRun& run_of(const Manifest& manifest, std::vector<SavedRun>& runs) {
  const auto known = std::ranges::find(runs, manifest.launch.lineage,
                                       [](const SavedRun& run) { return run.launch.lineage; });
  return known != runs.end()
             ? *known
             : runs.emplace_back(SavedRun{manifest.launch, manifest.has_undo_log(), manifest.date});
}

}  // namespace

JobFolder::JobFolder(const std::string& directory, std::uint64_t lineage)
    : path_(fmt::format("{}/job-{:016x}", directory, lineage)) {}

bool JobFolder::has_ended(Ending ending) const {
  return undo::examine(path_ + file_for(ending)).has_value();
}

void JobFolder::note_ending(Ending ending) const {
  undo::create_folder(path_);
  undo::write_durably(path_ + file_for(ending), "");
}

void JobFolder::forget_endings() const {
  for (const Ending ending : {Ending::finished, Ending::stopped}) {
    if (::unlink((path_ + file_for(ending)).c_str()) == 0) {
      undo::make_durable(path_);
    }
  }
}

void JobFolder::keep_launch(const SavedLaunch& launch) const {
  undo::write_durably(
      path_ + launch_file,
      encode_manifest({.link_version = control::link_version, .date = launch.date, .launch = launch}));
}

void JobFolder::drop_launch() const {
  ::unlink((path_ + launch_file).c_str());
}

void JobFolder::remove() const {
  drop_launch();
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

DirectoryListing DirectoryListing::of(const std::string& directory) {
  DirectoryListing listing;
  for (const CheckpointFolder& folder : list_checkpoints(directory)) {
    if (error_of([&] { run_of(folder.read_manifest(), listing.runs).checkpoints.push_back(folder); })) {
      listing.unreadable.push_back(folder);
    }
  }
  std::error_code absent;
  for (const auto& entry : std::filesystem::directory_iterator(directory, absent)) {
    const std::string path = entry.path().string() + launch_file;
    if (const auto bytes =
            entry.path().filename().string().starts_with("job-") ? read_file(path) : std::nullopt) {
      error_of([&] { run_of(decode_manifest(*bytes, path), listing.runs); });
    }
  }
  for (SavedRun& run : listing.runs) {
    run.is_finished = JobFolder(directory, run.launch.lineage).has_ended(JobFolder::Ending::finished);
  }
  std::ranges::stable_sort(listing.runs, std::greater(), &SavedRun::date);
  return listing;
}

std::vector<CheckpointFolder> DirectoryListing::candidates_for(std::uint64_t lineage) const {
  std::vector<CheckpointFolder> folders = unreadable;
  for (const SavedRun& run : runs) {
    if (run.launch.lineage == lineage) {
      folders.insert(folders.end(), run.checkpoints.begin(), run.checkpoints.end());
    }
  }
  std::ranges::sort(folders, std::greater(), &CheckpointFolder::number);
  return folders;
}

}  // namespace ductile::launcher
