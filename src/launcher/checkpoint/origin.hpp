#pragma once

#include <memory>
#include <optional>

#include "launcher/checkpoint/directory.hpp"
#include "launcher/plan/launch_plan.hpp"

namespace ductile::launcher {

/// Where a launcher begins: with a new job, or with one that was saved.
struct Origin {
  Options options;
  /// If the job has been told to use one, it is locked before anything runs.
  std::unique_ptr<CheckpointDirectory> directory;

  /// That of a job that goes on, with the paths that it has now.
  std::optional<SavedLaunch> launch;
  /// Its newest whole checkpoint, and the older ones in case that cannot be used. With none it returns to its
  /// start.
  std::optional<SavedJob> saved;
  std::vector<CheckpointFolder> older;

  LaunchPlan plan() const;
};

/// For mpiexec. With --resume it fails if the directory has only another case's checkpoints, or none that is
/// whole.
Origin find_origin(Options options);

/// For `ductile restart`.
Origin find_origin(const std::string& directory, const Words& flags);

}  // namespace ductile::launcher
