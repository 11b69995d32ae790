#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "launcher/checkpoint/saved_job.hpp"

namespace ductile::launcher {

/// What `ductile inspect` finds out about one checkpoint.
struct Finding {
  CheckpointFolder folder;
  std::optional<Manifest> manifest;
  /// Why the checkpoint is not whole, and else why it cannot be restarted here and now.
  std::optional<std::string> damage;
  std::optional<std::string> obstacle;
};

/// Lists the oldest checkpoint first. Takes no lock, so a job may be writing there meanwhile.
std::vector<Finding> inspect_checkpoints(const std::string& directory);

std::string findings_as_table(const std::vector<Finding>& findings);
std::string findings_as_json(const std::string& directory, const std::vector<Finding>& findings);

}  // namespace ductile::launcher
