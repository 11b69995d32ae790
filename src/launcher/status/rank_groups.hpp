#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

/// Whether each rank gets its own line in a status, or ranks that wait alike share one.
enum class Grouping { none, alike };

/// Ranks that have the same state, and wait in the same call with the same tag.
struct RankGroup {
  /// In rising order.
  std::vector<std::uint32_t> ranks;
  /// Set if each waits for the rank at this distance from its own. Else all wait for the same peer, or for
  /// none.
  std::optional<std::int64_t> peer_distance;
};

/// The groups come in the order of their first ranks.
std::vector<RankGroup> group_ranks(const std::vector<RankReport>& ranks, Grouping grouping);

}  // namespace ductile::launcher
