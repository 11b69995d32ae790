#pragma once

#include <algorithm>
#include <vector>

#include "launcher/requests/messages.hpp"

namespace ductile::launcher {

struct Stragglers {
  /// In rising order.
  std::vector<std::uint32_t> ranks;
  /// Of the time in MPI: the largest share among those ranks, and the median of all.
  unsigned own_percent = 0;
  unsigned usual_percent = 0;
};

/// A rank with more work than the others spends less time in MPI. Comparing those shares also finds a rank
/// that is waited for by way of others, or only now and then.
inline Stragglers find_stragglers(const ShareReport& shares) {
  constexpr unsigned least_gap = 15;
  std::vector<std::uint8_t> known = shares.percents;
  std::erase(known, ShareReport::unknown);
  std::ranges::sort(known);
  Stragglers found{.usual_percent = known.empty() ? 0U : known[known.size() / 2]};
  for (std::uint32_t rank = 0; rank < shares.percents.size(); ++rank) {
    const unsigned percent = shares.percents[rank];
    if (percent + least_gap <= found.usual_percent && 2 * percent <= known.front() + found.usual_percent) {
      found.ranks.push_back(rank);
      found.own_percent = std::max(found.own_percent, percent);
    }
  }
  return found;
}

}  // namespace ductile::launcher
