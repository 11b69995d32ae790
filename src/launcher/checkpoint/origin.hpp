#pragma once

#include <memory>
#include <optional>

#include "launcher/checkpoint/directory.hpp"
#include "launcher/plan/launch_plan.hpp"

namespace ductile::launcher {

/// Where a launcher begins: with a new job, or with one that was saved.
struct Origin {
  Options options;
  /// The checkpoint directory. If the job has been told to use one, it is locked before anything runs.
  std::unique_ptr<CheckpointDirectory> directory;

  /// The launch of a job that is continued, with the paths that it has now.
  std::optional<SavedLaunch> launch;
  /// The job's newest whole checkpoint, and the older ones in case that cannot be used. With none the job
  /// returns to its start.
  std::optional<SavedJob> saved;
  std::vector<CheckpointFolder> older;

  LaunchPlan plan() const;
};

/// The origin for mpiexec. With --resume this fails if the directory has only another case's checkpoints, or
/// none that is whole.
Origin find_origin(Options options);

/// The origin for `ductile restart`.
Origin find_origin(const std::string& directory, const Words& flags);

}  // namespace ductile::launcher
