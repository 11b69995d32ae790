#include "collective/across_hosts.hpp"
#include "collective/hierarchical_planner.hpp"
#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

/// Copies blocks from their positions to their ranks.
void put_in_rank_order(const HierarchicalPlanner& hierarchy, const RankBlocks& collected,
                       const RankBlocks& all) {
  const HostGrouping& grouping = hierarchy.grouping();
  const Rank ranks = hierarchy.team().size();
  for (Rank first = 0, size = 0; first < ranks; first += size) {
    const Rank position = grouping.position_of(first);
    size = 1;
    while (first + size < ranks && grouping.position_of(first + size) == position + size) {
      ++size;
    }
    hierarchy.host().copy(collected.joined({position, size}), all.joined({first, size}));
  }
}

}  // namespace

bool try_barrier_across_hosts(Schedule& schedule, const Team& team) {
  const HostGrouping* grouping = team.hosts->grouping();
  if (grouping == nullptr) {
    return false;
  }
  const HierarchicalPlanner hierarchy(schedule, team, *grouping);
  hierarchy.collect({});
  if (hierarchy.is_leader()) {
    barrier_dissemination(hierarchy.leaders());
  }
  hierarchy.spread({});
  return true;
}

bool try_broadcast_across_hosts(Schedule& schedule, const Team& team, const Buffer& buffer, Rank root) {
  const HostGrouping* grouping = team.hosts->grouping();
  if (grouping == nullptr) {
    return false;
  }
  const HierarchicalPlanner hierarchy(schedule, team, *grouping);
  const HierarchicalPlanner::RankLocation source = hierarchy.location_of(root);
  const Rank first_here = source.place.value_or(HierarchicalPlanner::leader);
  Broadcast& within_host = choose_broadcast(hierarchy.host().size(), buffer.size(), Reach::one_host);
  if (first_here != HierarchicalPlanner::leader) {
    within_host(hierarchy.host(), buffer, first_here);
    hierarchy.host().wait();
  }
  if (hierarchy.is_leader()) {
    choose_broadcast(grouping->hosts(), buffer.size(), Reach::several_hosts)(hierarchy.leaders(), buffer,
                                                                             source.host);
    if (team.rank != root) {
      hierarchy.leaders().wait();
    }
  }
  if (first_here == HierarchicalPlanner::leader) {
    within_host(hierarchy.host(), buffer, HierarchicalPlanner::leader);
  }
  return true;
}

bool try_allgather_across_hosts(Schedule& schedule, const Team& team, const Buffer& mine,
                                const RankBlocks& all) {
  if (!all.is_regular() || !is_for_leaders_to_gather(all.total_size({0, team.size()}))) {
    return false;
  }
  const HostGrouping* grouping = team.hosts->grouping();
  if (grouping == nullptr || !grouping->knows_positions()) {
    return false;
  }
  const HierarchicalPlanner hierarchy(schedule, team, *grouping);
  // Copying its own block first makes a rank whose own counts do not match the one that gets the error.
  hierarchy.host().copy(mine, all[team.rank]);
  const RankBlocks collected = hierarchy.collect(all[team.rank]);
  if (hierarchy.is_leader()) {
    hierarchy.share_among_leaders(collected);
    put_in_rank_order(hierarchy, collected, all);
  }
  hierarchy.spread(all.joined({0, team.size()}));
  return true;
}

}  // namespace ductile::collective
