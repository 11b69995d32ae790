#pragma once

// Analyses the wait-for graph of a job, to show deadlocks and stragglers. A rank waits for at most one peer,
// so each chain of waits ends either in a cycle or at a rank that waits for no peer.

#include <cstdint>
#include <map>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

struct WaitAnalysis {
  /// In a cycle each rank waits for the next, and the last for the first. The lowest rank comes first.
  std::vector<std::vector<std::uint32_t>> cycles;
  /// For each rank at the end of a chain: the ranks that wait for it, directly or through others, in rising
  /// order.
  std::map<std::uint32_t, std::vector<std::uint32_t>> waiters;
};

/// Only waits of a second or more count. The ranks are not asked at one instant, so shorter ones may never
/// have been under way together.
WaitAnalysis analyze_waits(const std::vector<RankReport>& ranks);

}  // namespace ductile::launcher
