#include "mpi/file/stripe_plan.hpp"

#include <algorithm>
#include <map>
#include <vector>

#include "base/checked.hpp"

namespace ductile::mpi::io {
namespace {

/// With runs this long, a system call for each costs less than sending them to another rank.
constexpr Bytes long_run = 32 * kibibyte;
constexpr Displacement stripe_grain = 64 * kibibyte;

bool interleave(std::vector<Extent> extents) {
  std::ranges::sort(extents, {}, &Extent::begin);
  const auto overlaps = [](const Extent& one, const Extent& next) { return next.begin < one.end; };
  return std::ranges::adjacent_find(extents, overlaps) != extents.end();
}

/// The hosts take turns, so that each one's link to the file system has work. A host's aggregators are evenly
/// spaced among its ranks.
std::vector<Rank> choose_aggregators(std::span<const Summary> summaries, Count wanted) {
  struct Candidates {
    std::vector<Rank> ranks;
    std::size_t chosen = 0;
  };
  std::map<HostId, Candidates> hosts;
  for (Rank rank = 0; rank < std::ssize(summaries); ++rank) {
    hosts[summaries[rank].host].ranks.push_back(rank);
  }
  for (Count left = std::min(wanted, std::ssize(summaries)); left > 0;) {
    for (auto& [host, candidates] : hosts) {
      if (left > 0 && candidates.chosen < candidates.ranks.size()) {
        ++candidates.chosen;
        --left;
      }
    }
  }
  std::vector<Rank> aggregators;
  for (const auto& [host, candidates] : hosts) {
    for (std::size_t index = 0; index < candidates.chosen; ++index) {
      aggregators.push_back(candidates.ranks[index * candidates.ranks.size() / candidates.chosen]);
    }
  }
  return aggregators;
}

}  // namespace

std::optional<StripePlan> StripePlan::choose(std::span<const Summary> summaries, const Hints& hints) {
  Summary all;
  std::vector<Extent> extents;
  for (const Summary& summary : summaries) {
    if (summary.size > 0) {
      extents.push_back(summary.extent);
      all = {{std::min(all.extent.begin, summary.extent.begin), std::max(all.extent.end, summary.extent.end)},
             all.size + summary.size,
             all.runs + summary.runs,
             all.is_out_of_order | summary.is_out_of_order};
    }
  }
  if (extents.empty() || all.is_out_of_order != 0) {
    return std::nullopt;
  }
  // Where most stripes would hold next to nothing, their rounds would cost more than the runs' own calls.
  const Bytes stripes = all.extent.size() / static_cast<Bytes>(hints.stripe_size);
  const bool pays =
      all.runs > extents.size() + stripes && all.size / all.runs < long_run && interleave(extents);
  if (!pays && hints.aggregation != Aggregation::always) {
    return std::nullopt;
  }
  const Displacement share = divide_rounding_up(all.extent.end - all.extent.begin, hints.aggregators);
  return StripePlan{all.extent.begin, std::min(round_up(share, stripe_grain), hints.stripe_size),
                    choose_aggregators(summaries, hints.aggregators)};
}

}  // namespace ductile::mpi::io
