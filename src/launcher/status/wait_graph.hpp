#pragma once

// Follows the ranks' waits to their causes. A rank names one peer, so each chain of waits ends either in a
// cycle or at a rank that names none.

#include <cstdint>
#include <map>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

struct WaitAnalysis {
  /// Each rank in one waits for the next, and the last for the first, which is the lowest.
  std::vector<std::vector<std::uint32_t>> cycles;
  /// For a rank that names no peer: those that wait for it, directly or through others, in rising order.
  std::map<std::uint32_t, std::vector<std::uint32_t>> waiters;
};

/// Only waits of a second or more count. The ranks are not asked at one instant, so shorter ones may never
/// have been under way together.
WaitAnalysis analyze_waits(const std::vector<RankReport>& ranks);

}  // namespace ductile::launcher
