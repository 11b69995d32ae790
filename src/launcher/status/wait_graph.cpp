#include "launcher/status/wait_graph.hpp"

#include <algorithm>

#include "os/clock.hpp"

namespace ductile::launcher {
namespace {

std::optional<std::uint32_t> long_awaited_peer(const std::vector<RankReport>& ranks, std::uint32_t rank) {
  const std::optional<control::Waiting>& waiting = ranks[rank].waiting;
  const bool counts =
      waiting && waiting->peer && number(*waiting->peer) < ranks.size() && waiting->nanoseconds >= os::second;
  return counts ? std::optional(number(*waiting->peer)) : std::nullopt;
}

}  // namespace

WaitAnalysis analyze_waits(const std::vector<RankReport>& ranks) {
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
