#pragma once

// The ranks of a checkpoint of the first release run that release's library, and so speak version 2 of the
// link to their agent. Its messages have the layout of version 3, so nothing is converted. Such ranks keep no
// undo log, never report Suspension::Stage::obstructed, and are not sent HostNetwork,
// CheckpointCommitted or AskBacktraces. They write their own images, whole and in format 1, and can have no
// companions.

#include <cstdint>

namespace ductile::launcher::legacy {

/// The oldest link that a restored rank may speak.
inline constexpr std::uint32_t oldest_link_version = 2;

constexpr bool keeps_undo_log(std::uint32_t link_version) {
  return link_version > 2;
}

}  // namespace ductile::launcher::legacy
