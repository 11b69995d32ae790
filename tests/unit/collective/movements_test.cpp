#include "collective/stage.hpp"

namespace ductile::collective {
namespace {

enum class Place { apart, in_place };

/// The number of values that go between two ranks, either way. Some varying blocks are empty.
Count count_between(Rank one, Rank other, Count count, Sizes sizes) {
  return sizes == Sizes::equal ? count : count * ((one + other + 1) % 3);
}

std::vector<Count> counts_of(Rank rank, Rank size, Count count, Sizes sizes) {
  std::vector<Count> counts(size);
  for (Rank other = 0; other < size; ++other) {
    counts[other] = count_between(rank, other, count, sizes);
  }
  return counts;
}

/// One collective's blocks, in all the arrangements that the tests need.
struct Exchange {
  Rank size;
  Count count;
  Sizes sizes;

  Values block(Rank from, Rank to) const {
    return values_of(from, to, count_between(from, to, count, sizes));
  }

  Values all_from(Rank from) const {
    Values values;
    for (Rank to = 0; to < size; ++to) {
      append(values, block(from, to));
    }
    return values;
  }

  /// With `only`, the other ranks' blocks have not arrived.
  Values all_to(Rank to, std::optional<Rank> only = {}) const {
    Values values;
    for (Rank from = 0; from < size; ++from) {
      append(values,
             only.value_or(from) == from ? block(from, to) : Values(block(from, to).size(), untouched));
    }
    return values;
  }

  RankBlocks blocks(Memory& memory, Rank rank) const {
    return sizes == Sizes::equal ? memory.blocks(count) : memory.blocks(counts_of(rank, size, count, sizes));
  }
};

void check_broadcast(Stage& stage, Broadcast& broadcast, Count count) {
  for (Rank root = 0; root < stage.size(); ++root) {
    const Values message = values_of(root, 0, count);
    const auto memory = stage.memories([&](Rank rank) { return rank == root ? message : Values(count); });
    stage.play([&](const Planner& plan) { broadcast(plan, memory[plan.rank()].buffer(), root); });
    for (const Memory& received : memory) {
      ASSERT_EQ(received.values(), message) << "root " << root;
    }
  }
}

void check_gather(Stage& stage, Gather& gather, Count count, Sizes sizes) {
  const Exchange exchange{stage.size(), count, sizes};
  for (Rank root = 0; root < stage.size(); ++root) {
    for (const Place place : {Place::apart, Place::in_place}) {
      const auto mine = stage.memories([&](Rank rank) { return exchange.block(rank, root); });
      Memory all(root, exchange.all_to(root, place == Place::in_place ? root : -1));
      stage.play([&](const Planner& plan) {
        const RankBlocks blocks = plan.rank() == root ? exchange.blocks(all, root) : RankBlocks();
        const bool is_in_place = plan.rank() == root && place == Place::in_place;
        gather(plan, is_in_place ? blocks[root] : mine[plan.rank()].buffer(), blocks, root);
      });
      ASSERT_EQ(all.values(), exchange.all_to(root)) << "root " << root;
    }
  }
}

void check_scatter(Stage& stage, Scatter& scatter, Count count, Sizes sizes) {
  const Exchange exchange{stage.size(), count, sizes};
  for (Rank root = 0; root < stage.size(); ++root) {
    for (const Place place : {Place::apart, Place::in_place}) {
      const auto mine = stage.memories([&](Rank rank) { return count_between(root, rank, count, sizes); });
      Memory all(root, exchange.all_from(root));
      const auto is_in_place = [&](Rank rank) { return rank == root && place == Place::in_place; };
      stage.play([&](const Planner& plan) {
        const RankBlocks blocks = plan.rank() == root ? exchange.blocks(all, root) : RankBlocks();
        scatter(plan, blocks, is_in_place(plan.rank()) ? blocks[root] : mine[plan.rank()].buffer(), root);
      });
      ASSERT_EQ(all.values(), exchange.all_from(root));
      for (Rank rank = 0; rank < stage.size(); ++rank) {
        ASSERT_TRUE(is_in_place(rank) || mine[rank].values() == exchange.block(root, rank))
            << "root " << root;
      }
    }
  }
}

void check_allgather(Stage& stage, Allgather& allgather, Count count, Sizes sizes) {
  const Exchange exchange{stage.size(), count, sizes};
  for (const Place place : {Place::apart, Place::in_place}) {
    const auto mine = stage.memories([&](Rank rank) { return exchange.block(rank, 0); });
    auto all =
        stage.memories([&](Rank rank) { return exchange.all_to(0, place == Place::in_place ? rank : -1); });
    stage.play([&](const Planner& plan) {
      const RankBlocks blocks = exchange.blocks(all[plan.rank()], 0);
      allgather(plan, place == Place::in_place ? blocks[plan.rank()] : mine[plan.rank()].buffer(), blocks);
    });
    for (const Memory& received : all) {
      ASSERT_EQ(received.values(), exchange.all_to(0));
    }
  }
}

void check_alltoall(Stage& stage, Alltoall& alltoall, Count count, Sizes sizes, Place place) {
  const Exchange exchange{stage.size(), count, sizes};
  auto outgoing = stage.memories([&](Rank rank) { return exchange.all_from(rank); });
  auto apart = stage.memories([&](Rank rank) { return exchange.all_to(rank, -1); });
  auto& incoming = place == Place::in_place ? outgoing : apart;
  stage.play([&](const Planner& plan) {
    const RankBlocks leaving = exchange.blocks(outgoing[plan.rank()], plan.rank());
    alltoall(plan, leaving,
             place == Place::in_place ? leaving : exchange.blocks(apart[plan.rank()], plan.rank()));
  });
  for (Rank rank = 0; rank < stage.size(); ++rank) {
    ASSERT_EQ(incoming[rank].values(), exchange.all_to(rank)) << "rank " << rank;
  }
}

TEST(Barrier, DisseminationHoldsEveryRankUntilTheLastArrives) {
  for (const Rank size : {1, 2, 3, 4, 5, 6, 7, 8, 9, 17, 66}) {
    Stage stage(size, Stage::Sends::eager);
    for (Rank last = 0; last < size; ++last) {
      stage.plan([](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
      stage.expect_all_to_wait_for(last);
    }
  }
}

TEST(Broadcast, Linear) {
  on_every_job([](Stage& stage, Count count) { check_broadcast(stage, broadcast_linear, count); });
}

TEST(Broadcast, Binomial) {
  on_every_job([](Stage& stage, Count count) { check_broadcast(stage, broadcast_binomial, count); });
}

TEST(Broadcast, Pipelined) {
  on_every_job([](Stage& stage, Count count) { check_broadcast(stage, broadcast_pipelined, count); });
  for (const Rank size : {17, 66}) {
    Stage stage(size, Stage::Sends::eager);
    check_broadcast(stage, broadcast_pipelined, 3);
  }
}

TEST(Broadcast, ScatterAllgather) {
  on_every_job([](Stage& stage, Count count) { check_broadcast(stage, broadcast_scatter_allgather, count); });
}

TEST(Gather, Linear) {
  on_every_job([](Stage& stage, Count count) {
    check_gather(stage, gather_linear, count, Sizes::equal);
    check_gather(stage, gather_linear, count, Sizes::varying);
  });
}

TEST(Gather, Binomial) {
  on_every_job([](Stage& stage, Count count) { check_gather(stage, gather_binomial, count, Sizes::equal); });
}

TEST(Scatter, Linear) {
  on_every_job([](Stage& stage, Count count) {
    check_scatter(stage, scatter_linear, count, Sizes::equal);
    check_scatter(stage, scatter_linear, count, Sizes::varying);
  });
}

TEST(Scatter, Binomial) {
  on_every_job(
      [](Stage& stage, Count count) { check_scatter(stage, scatter_binomial, count, Sizes::equal); });
}

TEST(Allgather, RecursiveDoubling) {
  on_every_job([](Stage& stage, Count count) {
    if ((stage.size() & (stage.size() - 1)) == 0) {
      check_allgather(stage, allgather_recursive_doubling, count, Sizes::equal);
    }
  });
}

TEST(Allgather, Bruck) {
  on_every_job([](Stage& stage, Count count) {
    check_allgather(stage, allgather_bruck, count, Sizes::equal);
    check_allgather(stage, allgather_bruck, count, Sizes::varying);
  });
}

TEST(Allgather, Published) {
  on_every_job([](Stage& stage, Count count) {
    check_allgather(stage, allgather_published, count, Sizes::equal);
    check_allgather(stage, allgather_published, count, Sizes::varying);
  });
}

TEST(Allgather, Ring) {
  on_every_job([](Stage& stage, Count count) {
    check_allgather(stage, allgather_ring, count, Sizes::equal);
    check_allgather(stage, allgather_ring, count, Sizes::varying);
  });
}

TEST(Alltoall, Bruck) {
  on_every_job([](Stage& stage, Count count) {
    check_alltoall(stage, alltoall_bruck, count, Sizes::equal, Place::apart);
    check_alltoall(stage, alltoall_bruck, count, Sizes::equal, Place::in_place);
  });
}

TEST(Alltoall, Pairwise) {
  on_every_job([](Stage& stage, Count count) {
    check_alltoall(stage, alltoall_pairwise, count, Sizes::equal, Place::apart);
    check_alltoall(stage, alltoall_pairwise, count, Sizes::varying, Place::apart);
  });
}

TEST(Alltoall, PairwiseInPlace) {
  on_every_job([](Stage& stage, Count count) {
    check_alltoall(stage, alltoall_pairwise_in_place, count, Sizes::equal, Place::in_place);
    check_alltoall(stage, alltoall_pairwise_in_place, count, Sizes::varying, Place::in_place);
  });
}

TEST(Alltoall, InPlaceWithRoundsThatEndAtDifferentTurns) {
  Stage stage(5, Stage::Sends::synchronous);
  check_alltoall(stage, alltoall_pairwise_in_place, 12'000, Sizes::varying, Place::in_place);
}

TEST(Throttling, MorePeersThanFitInARound) {
  Stage stage(peers_per_round + 5, Stage::Sends::synchronous);
  check_broadcast(stage, broadcast_linear, 1);
  check_alltoall(stage, alltoall_pairwise, 1, Sizes::equal, Place::apart);
  check_alltoall(stage, alltoall_pairwise_in_place, 1, Sizes::equal, Place::in_place);
}

TEST(Neighbours, WhatGoesUpInAPeriodicGridArrivesFromBelow) {
  for (Rank size = 1; size <= 3; ++size) {
    Stage stage(size, Stage::Sends::synchronous);
    // A ring, a periodic dimension of one, and a dimension of one that is not periodic.
    const auto outgoing = stage.memories([](Rank rank) { return values_of(rank, 0, 6); });
    const auto incoming = stage.memories([](Rank) { return Count{6}; });
    stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
      const std::vector<Rank> ranks{(rank + size - 1) % size, (rank + 1) % size, rank, rank, -1, -1};
      plan_neighbour_alltoall(schedule, team, {ranks, ranks, true}, outgoing[rank].blocks(1),
                              incoming[rank].blocks(1));
    });
    for (Rank rank = 0; rank < size; ++rank) {
      const auto sent = [&](Rank by, int index) { return values_of(by % size, 0, 6)[index]; };
      EXPECT_EQ(incoming[rank].values(), (Values{sent(rank + size - 1, 1), sent(rank + 1, 0), sent(rank, 3),
                                                 sent(rank, 2), untouched, untouched}));
    }
  }
}

TEST(Neighbours, RepeatedEdgesOfAGraphMatchInOrder) {
  Stage stage(2, Stage::Sends::eager);
  const Memory outgoing(0, values_of(0, 1, 3));
  const Memory incoming(1, Count{3});
  stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
    const std::vector<Rank> ranks(3, 1 - rank);
    const Neighbourhood neighbourhood = rank == 0 ? Neighbourhood{{}, ranks} : Neighbourhood{ranks, {}};
    plan_neighbour_alltoall(schedule, team, neighbourhood, outgoing.blocks(1), incoming.blocks(1));
  });
  EXPECT_EQ(incoming.values(), outgoing.values());
}

}  // namespace
}  // namespace ductile::collective
