#pragma once

#include <string>
#include <vector>

#include "launcher/checkpoint/saved_job.hpp"
#include "undo/log/log_segments.hpp"

namespace ductile::launcher {

/// What one job, through all its restarts, keeps in a checkpoint directory beside its checkpoints.
class JobFolder {
 public:
  JobFolder(const std::string& directory, std::uint64_t lineage);

  const std::string& path() const { return path_; }
  undo::LogSegments segments() const { return undo::LogSegments(path_); }
  /// The mapped files that restored processes use in place of originals that have changed.
  std::string kept_files() const { return path_ + "/files"; }
  std::string input_journal() const { return path_ + "/input"; }

  /// How the job's latest launcher has ended: with status 0, or right after its newest checkpoint.
  enum class Ending : std::uint8_t { finished, stopped };
  bool has_ended(Ending ending) const;
  void note_ending(Ending ending) const;
  void forget_endings() const;

  /// Until its first checkpoint, a job under --resume keeps its launch here, so that the next launcher can
  /// return to the start.
  void keep_launch(const SavedLaunch& launch) const;
  void drop_launch() const;

  void remove() const;

 private:
  std::string path_;
};

/// One job's share of a checkpoint directory.
struct SavedRun {
  SavedLaunch launch;
  bool has_undo_log = true;
  /// When the job was last saved or started.
  std::int64_t date = 0;
  /// The newest checkpoint comes first. With none, the job can return only to its start.
  std::vector<CheckpointFolder> checkpoints;
  bool is_finished = false;
};

struct DirectoryListing {
  /// The newest run comes first.
  std::vector<SavedRun> runs;
  /// Checkpoints whose manifest cannot be read. They may be any job's.
  std::vector<CheckpointFolder> unreadable;

  static DirectoryListing of(const std::string& directory);
  /// The checkpoints that may be of the lineage, the newest first.
  std::vector<CheckpointFolder> candidates_for(std::uint64_t lineage) const;
};

}  // namespace ductile::launcher
