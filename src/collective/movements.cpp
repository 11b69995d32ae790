// The collectives that move data without combining it.

#include "collective/across_hosts.hpp"
#include "collective/collectives.hpp"
#include "collective/intercomm_planner.hpp"
#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

void barrier_between_sides(const IntercommPlanner& inter) {
  barrier_dissemination(inter.side());
  inter.swap_between_leaders({}, {});
  inter.spread({});
}

void broadcast_between_sides(const IntercommPlanner& inter, const Buffer& buffer, Rank root) {
  if (root == root_is_here) {
    inter.across().send(IntercommPlanner::leader, buffer);
  } else if (root != root_is_in_own_group) {
    if (inter.is_leader()) {
      inter.across().receive(root, buffer);
      inter.across().wait();
    }
    inter.spread(buffer);
  }
}

void allgather_between_sides(const IntercommPlanner& inter, const Buffer& mine, const RankBlocks& all) {
  if (!all.is_regular()) {
    // No rank knows the sizes of its own side's blocks, so they cannot be collected there.
    inter.exchange_with_each([&](Rank /*other*/) { return mine; }, [&](Rank other) { return all[other]; });
    return;
  }
  const Planner& side = inter.side();
  const Buffer ours = side.scratch(inter.is_leader() ? side.size() * mine.size() : 0);
  choose_gather(side.size(), mine.size())(side, mine, RankBlocks(ours.data(), mine.size()),
                                          IntercommPlanner::leader);
  const Buffer theirs = all.joined({0, inter.across().size()});
  inter.swap_between_leaders(ours, theirs);
  inter.spread(theirs);
}

template <class BlockOf>
void exchange_with_neighbours(const Planner& plan, const Neighbourhood& neighbourhood, BlockOf outgoing,
                              const RankBlocks& incoming) {
  for (Count index = 0; index < std::ssize(neighbourhood.destinations); ++index) {
    if (neighbourhood.destinations[index] >= 0) {
      plan.send(neighbourhood.destinations[index], outgoing(index));
    }
  }
  // Messages from one rank match in order. In a grid, the first of a pair was sent down, so comes from above.
  for (Count turn = 0; turn < std::ssize(neighbourhood.sources); ++turn) {
    const Count index = neighbourhood.is_grid ? turn ^ 1 : turn;
    if (neighbourhood.sources[index] >= 0) {
      plan.receive(neighbourhood.sources[index], incoming[index]);
    }
  }
}

}  // namespace

void plan_barrier(Schedule& schedule, const Team& team) {
  if (team.is_inter()) {
    barrier_between_sides(IntercommPlanner(schedule, team));
  } else if (!team.hosts || !try_barrier_across_hosts(schedule, team)) {
    const Planner plan = Planner::among_peers(schedule, team);
    if (plan.is_crowded()) {
      return barrier_central(plan);
    }
    plan.in_hardware_order(team, [&](const Planner& near_first) {
      barrier_dissemination(near_first, team.is_on_one_host() ? widest_group : 2);
    });
  }
}

void plan_broadcast(Schedule& schedule, const Team& team, const Buffer& buffer, Rank root) {
  schedule.demand_exact_sizes();
  if (team.is_inter()) {
    broadcast_between_sides(IntercommPlanner(schedule, team), buffer, root);
  } else if (!team.hosts || !try_broadcast_across_hosts(schedule, team, buffer, root)) {
    choose_broadcast(team.size(), buffer.size(), reach_of(team))(Planner::among_peers(schedule, team), buffer,
                                                                 root);
  }
}

void plan_gather(Schedule& schedule, const Team& team, const Buffer& mine, const RankBlocks& all, Sizes sizes,
                 Rank root) {
  const Planner plan = Planner::among_peers(schedule, team);
  if (!team.is_inter()) {
    Gather& gather = sizes == Sizes::equal ? choose_gather(team.size(), mine.size()) : gather_linear;
    gather(plan, mine, all, root);
  } else if (root == root_is_here) {
    IntercommPlanner(schedule, team).receive_from_each([&](Rank other) { return all[other]; });
  } else if (root != root_is_in_own_group) {
    plan.send(root, mine);
  }
}

void plan_scatter(Schedule& schedule, const Team& team, const RankBlocks& all, const Buffer& mine,
                  Sizes sizes, Rank root) {
  const Planner plan = Planner::among_peers(schedule, team);
  if (!team.is_inter()) {
    Scatter& scatter = sizes == Sizes::equal ? choose_scatter(team.size(), mine.size()) : scatter_linear;
    scatter(plan, all, mine, root);
  } else if (root == root_is_here) {
    IntercommPlanner(schedule, team).send_to_each([&](Rank other) { return all[other]; });
  } else if (root != root_is_in_own_group) {
    plan.receive(root, mine);
  }
}

void plan_allgather(Schedule& schedule, const Team& team, const Buffer& mine, const RankBlocks& all) {
  if (team.is_inter()) {
    allgather_between_sides(IntercommPlanner(schedule, team), mine, all);
    return;
  }
  if (team.hosts && try_allgather_across_hosts(schedule, team, mine, all)) {
    return;
  }
  Allgather& allgather =
      choose_allgather(team.size(), all.total_size({0, team.size()}), all.is_regular(), reach_of(team));
  allgather(Planner::among_peers(schedule, team), mine, all);
}

void plan_alltoall(Schedule& schedule, const Team& team, const RankBlocks& outgoing,
                   const RankBlocks& incoming) {
  if (team.is_inter()) {
    IntercommPlanner(schedule, team)
        .exchange_with_each([&](Rank other) { return outgoing[other]; },
                            [&](Rank other) { return incoming[other]; });
    return;
  }
  if (team.hosts && try_alltoall_across_hosts(schedule, team, outgoing, incoming)) {
    return;
  }
  Alltoall& alltoall =
      outgoing.is_regular() ? choose_alltoall(team.size(), outgoing[0].size(), false) : alltoall_pairwise;
  alltoall(Planner::among_peers(schedule, team), outgoing, incoming);
}

void plan_alltoall_in_place(Schedule& schedule, const Team& team, const RankBlocks& blocks) {
  if (team.hosts && try_alltoall_across_hosts(schedule, team, blocks, blocks)) {
    return;
  }
  Alltoall& alltoall =
      blocks.is_regular() ? choose_alltoall(team.size(), blocks[0].size(), true) : alltoall_pairwise_in_place;
  alltoall(Planner::among_peers(schedule, team), blocks, blocks);
}

void plan_neighbour_alltoall(Schedule& schedule, const Team& team, const Neighbourhood& neighbourhood,
                             const RankBlocks& outgoing, const RankBlocks& incoming) {
  const auto block_of = [&](Count index) { return outgoing[index]; };
  exchange_with_neighbours(Planner::among_peers(schedule, team), neighbourhood, block_of, incoming);
}

void plan_neighbour_allgather(Schedule& schedule, const Team& team, const Neighbourhood& neighbourhood,
                              const Buffer& mine, const RankBlocks& incoming) {
  const auto block_of = [&](Count /*index*/) { return mine; };
  exchange_with_neighbours(Planner::among_peers(schedule, team), neighbourhood, block_of, incoming);
}

}  // namespace ductile::collective
