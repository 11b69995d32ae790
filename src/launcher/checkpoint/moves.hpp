#pragma once

#include <string>

#include "launcher/checkpoint/manifest.hpp"

namespace ductile::launcher {

/// Notes where a new job's checkpoints go, which decides what its run directory is. `directory` is absolute.
void note_checkpoint_directory(SavedLaunch& launch, const std::string& directory);

/// The job's checkpoints have been found in `directory`. If its whole run directory has been copied or moved
/// with them, the launch gets the new paths, and this returns true. It fails instead if the ranks lack the
/// hook of the undo log, since they cannot be steered to a copy.
bool follow_move(SavedLaunch& launch, const std::string& directory, bool has_hook);

/// Fails if the run directory was copied by hard links. `sample`, a file that Ductile has written there,
/// shows that.
void require_true_copy(const SavedLaunch& launch, const std::string& sample);

}  // namespace ductile::launcher
