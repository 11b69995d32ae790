#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

enum class Grouping { none, alike };

/// Ranks in one state, and in one call with one tag.
struct RankGroup {
  /// In rising order.
  std::vector<std::uint32_t> ranks;
  /// Set if each waits for the rank so far from its own. Else all name the same peer, or none.
  std::optional<std::int64_t> peer_distance;
};

/// In the order of their first ranks.
std::vector<RankGroup> group_ranks(const std::vector<RankReport>& ranks, Grouping folding);

}  // namespace ductile::launcher
