#include "launcher/status/rank_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ductile::launcher {

std::vector<RankGroup> group_ranks(const std::vector<RankReport>& ranks, Grouping folding) {
  // The state, the call, the tag, and the peer or the distance to it.
  using Likeness = std::tuple<std::string, std::string, std::optional<Tag>, std::optional<std::int64_t>>;
  std::vector<RankGroup> folds;
  std::map<Likeness, RankGroup> by_peer;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    const control::Waiting waiting = ranks[rank].waiting.value_or(control::Waiting{});
    const auto peer = waiting.peer ? std::optional<std::int64_t>(number(*waiting.peer)) : std::nullopt;
    RankGroup& fold = folding == Grouping::none
                          ? folds.emplace_back()
                          : by_peer[{ranks[rank].state, waiting.call, waiting.tag, peer}];
    fold.ranks.push_back(rank);
  }
  std::map<Likeness, RankGroup> by_distance;
  for (auto& [likeness, fold] : by_peer) {
    const auto& [state, call, tag, peer] = likeness;
    if (peer && fold.ranks.size() == 1) {
      by_distance[{state, call, tag, *peer - fold.ranks.front()}].ranks.push_back(fold.ranks.front());
    } else {
      folds.push_back(std::move(fold));
    }
  }
  for (auto& [likeness, fold] : by_distance) {
    std::ranges::sort(fold.ranks);
    fold.peer_distance = fold.ranks.size() > 1 ? std::get<3>(likeness) : std::nullopt;
    folds.push_back(std::move(fold));
  }
  std::ranges::sort(folds, {}, [](const RankGroup& fold) { return fold.ranks.front(); });
  return folds;
}

}  // namespace ductile::launcher
