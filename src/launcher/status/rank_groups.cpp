#include "launcher/status/rank_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace ductile::launcher {

std::vector<RankGroup> group_ranks(const std::vector<RankReport>& ranks, Grouping grouping) {
  // The state, the call, the tag, and the peer or the distance to it.
  using GroupKey = std::tuple<std::string, std::string, std::optional<Tag>, std::optional<std::int64_t>>;
  std::vector<RankGroup> groups;
  std::map<GroupKey, RankGroup> by_peer;
  for (std::uint32_t rank = 0; rank < ranks.size(); ++rank) {
    const control::Waiting waiting = ranks[rank].waiting.value_or(control::Waiting{});
    const auto peer = waiting.peer ? std::optional<std::int64_t>(number(*waiting.peer)) : std::nullopt;
    RankGroup& group = grouping == Grouping::none
                           ? groups.emplace_back()
                           : by_peer[{ranks[rank].state, waiting.call, waiting.tag, peer}];
    group.ranks.push_back(rank);
  }
  std::map<GroupKey, RankGroup> by_distance;
  for (auto& [key, group] : by_peer) {
    const auto& [state, call, tag, peer] = key;
    if (peer && group.ranks.size() == 1) {
      by_distance[{state, call, tag, *peer - group.ranks.front()}].ranks.push_back(group.ranks.front());
    } else {
      groups.push_back(std::move(group));
    }
  }
  for (auto& [key, group] : by_distance) {
    std::ranges::sort(group.ranks);
    group.peer_distance = group.ranks.size() > 1 ? std::get<3>(key) : std::nullopt;
    groups.push_back(std::move(group));
  }
  std::ranges::sort(groups, {}, [](const RankGroup& group) { return group.ranks.front(); });
  return groups;
}

}  // namespace ductile::launcher
