#pragma once

#include <memory>
#include <optional>
#include <set>

#include "launcher/checkpoint/job_files.hpp"
#include "launcher/checkpoint/origin.hpp"
#include "launcher/checkpoint/written_files.hpp"

namespace ductile::launcher {

/// What a running job has on disk: its checkpoint directory, its checkpoints there, and its undo log. Nothing
/// that another job has made is ever removed, but for the checkpoints of a finished run of the same command.
class JobStorage : Pinned {
 public:
  JobStorage(const JobParts& job, Origin& origin);

  const CheckpointSettings& settings() const { return settings_; }
  const SavedLaunch& launch() const { return launch_; }
  JobFolder job_folder() const { return {launch_.directory, launch_.lineage}; }
  JobFiles& files() { return files_; }
  void note_written_file(undo::WrittenFile file) { written_files_.note(std::move(file)); }
  /// Creates and locks the directory on first use.
  CheckpointDirectory& directory();
  /// Removes the folder of a checkpoint that has not been committed, if there is one.
  void abandon_attempt();

  /// The newest checkpoint that the job has made or come from, and its manifest.
  const std::optional<CheckpointSummary>& latest() const { return latest_; }
  const Manifest& latest_manifest() const { return latest_manifest_; }
  /// The job's checkpoints, newest first, but for those that it has gone back past.
  std::vector<CheckpointFolder> list_usable() const;

  /// Whether the ranks come from a checkpoint of the first release, and so write their own images.
  bool has_first_ranks() const { return !legacy::keeps_undo_log(link_version_); }

  /// These fill in what a new manifest says of the job's launch, its ranks' release and its files: the first
  /// while the job stands still, and the second when the images are there.
  void describe_job(Manifest& manifest);
  void describe_images(Manifest& manifest, const std::vector<image::ImageFile>& images) const;

  void note_commit(const CheckpointFolder& folder, const Manifest& manifest);

  // Each of these three has the job's further changes to files logged, as far as it may need that.
  /// The ranks are about to go on from the checkpoint that has been begun.
  void note_capture();
  void note_fresh_start();
  void note_return(const CheckpointFolder& folder, Manifest manifest);

  /// Removes an outdated checkpoint when the disk is full, and says whether there was one.
  bool try_to_free_space();
  /// The job has come to its end with that status. Call `clean_up` once its processes have gone.
  void note_end(int status);
  void clean_up(int status);

 private:
  std::string choose_directory() const;
  /// Fixes where the job's checkpoints and its undo log go.
  void use_directory(const std::string& path);
  void log_changes_in(std::uint32_t segment);
  void set_latest(const CheckpointFolder& folder, Manifest manifest);
  /// Removes the job's checkpoints but the newest `kept`, and says whether there were any.
  bool prune(std::uint32_t kept);

  JobParts job_;
  CheckpointSettings settings_;
  std::unique_ptr<CheckpointDirectory> directory_;
  SavedLaunch launch_;
  JobFiles files_;
  WrittenFiles written_files_;
  bool has_logged_ = false;
  /// It is an earlier version if the ranks come from an earlier release's checkpoint.
  std::uint32_t link_version_ = control::link_version;
  /// When the ranks were started or last restored, and in the second case which files they had not written.
  std::int64_t running_since_ = 0;
  std::optional<std::set<std::string>> unwritten_before_;
  std::optional<CheckpointSummary> latest_;
  Manifest latest_manifest_;
  /// The checkpoints that the job has gone back past, and that are therefore of no use.
  std::set<std::uint32_t> abandoned_;
};

}  // namespace ductile::launcher
