#pragma once

// Analyses the wait-for graph of a job, to show deadlocks and stragglers. A rank waits for at most one peer,
// so each chain of waits ends either in a cycle or at a rank that waits for no peer.

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "launcher/requests/messages.hpp"
#include "os/clock.hpp"

namespace ductile::launcher {

struct WaitAnalysis {
  /// In a cycle each rank waits for the next, and the last for the first. The lowest rank comes first.
  std::vector<std::vector<std::uint32_t>> cycles;
  /// For each rank at the end of a chain: the ranks that wait for it, directly or through others, in rising
  /// order.
  std::map<std::uint32_t, std::vector<std::uint32_t>> waiters;
};

inline std::optional<std::uint32_t> long_awaited_peer(const std::vector<RankReport>& ranks,
                                                      std::uint32_t rank) {
  const std::optional<control::Waiting>& waiting = ranks[rank].waiting;
  const bool counts =
      waiting && waiting->peer && number(*waiting->peer) < ranks.size() && waiting->nanoseconds >= os::second;
  return counts ? std::optional(number(*waiting->peer)) : std::nullopt;
}

/// Only waits of a second or more count. The ranks are not asked at one instant, so shorter ones may never
/// have been under way together.
inline WaitAnalysis analyze_waits(const std::vector<RankReport>& ranks) {
  WaitAnalysis analysis;
  std::vector<bool> is_seen(ranks.size());
  // Where a rank's chain ends, unless that is a cycle.
  std::vector<std::optional<std::uint32_t>> ends(ranks.size());
  for (std::uint32_t first = 0; first < ranks.size(); ++first) {
    std::vector<std::uint32_t> chain;
    std::optional<std::uint32_t> next = first;
    for (; next && !is_seen[*next]; next = long_awaited_peer(ranks, *next)) {
      is_seen[*next] = true;
      chain.push_back(*next);
    }
    const std::optional<std::uint32_t> end = next ? ends[*next] : chain.back();
    for (const std::uint32_t rank : chain) {
      ends[rank] = end;
    }
    if (const auto entry = std::find(chain.begin(), chain.end(), next); entry != chain.end()) {
      std::vector<std::uint32_t>& cycle = analysis.cycles.emplace_back(entry, chain.end());
      std::rotate(cycle.begin(), std::ranges::min_element(cycle), cycle.end());
    }
    if (end && *end != first) {
      analysis.waiters[*end].push_back(first);
    }
  }
  return analysis;
}

}  // namespace ductile::launcher
