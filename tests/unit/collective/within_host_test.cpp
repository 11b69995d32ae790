#include <bit>
#include <set>

#include "collective/stage.hpp"

namespace ductile::collective {
namespace {

using Places = std::vector<HardwareTree::Place>;

/// Two sockets of two NUMA nodes each, whose caches have seeded random members.
Places random_places(Rank size, std::mt19937& random) {
  const std::uint64_t caches = 1 + random() % 20;
  Places places;
  for (Rank rank = 0; rank < size; ++rank) {
    const std::uint64_t cache = random() % caches;
    places.push_back({cache % 2, cache % 4, cache});
  }
  return places;
}

void check_broadcast(Stage& stage, Count count, Rank root) {
  const Values values = values_of(root, 0, count);
  const auto memories = stage.memories([&](Rank rank) { return rank == root ? values : Values(count); });
  stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
    plan_broadcast(schedule, team, memories[rank].buffer(), root);
  });
  for (const Memory& memory : memories) {
    ASSERT_TRUE(memory.values() == values) << stage.size() << " ranks, root " << root << ", count " << count;
  }
}

std::vector<Values> sums_of(Stage& stage, datatype::ElementType type, Count count,
                            Allreduce* algorithm = nullptr) {
  const datatype::LayoutRef layout = datatype::predefined(type);
  const Reduction sum(datatype::find_kernel(datatype::ReduceOp::sum, type), *layout, *layout,
                      datatype::ReduceOp::sum);
  std::vector<Values> arrays;
  for (Rank rank = 0; rank < stage.size(); ++rank) {
    for (Value& value : arrays.emplace_back(values_of(rank, 0, count))) {
      value = std::bit_cast<Value>(1.0 / static_cast<double>(value % 999 + 1));
    }
  }
  stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
    if (algorithm == nullptr) {
      return plan_allreduce(schedule, team, {arrays[rank].data(), arrays[rank].data(), sum}, count);
    }
    ReductionPlanner plan(Planner::among_peers(schedule, team), sum);
    algorithm(plan, plan.input(arrays[rank].data(), count), plan.output(arrays[rank].data(), count));
  });
  return arrays;
}

TEST(HardwareTree, ReachesEveryRankAndEntersEachPartOfTheHardwareOnce) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 30; ++trial) {
    const auto size = static_cast<Rank>(1 + random() % 150);
    const auto root = static_cast<Rank>(random() % size);
    const Places places = random_places(size, random);
    const messaging::Roster roster(ProcessId{0}, size);
    std::vector<TreeLinks> links(size);
    for (Rank rank = 0; rank < size; ++rank) {
      links[rank] = HardwareTree(roster, rank, places).links_for(root);
    }
    ASSERT_FALSE(links[root].parent);
    std::vector<Rank> reached{root};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      for (const Rank child : links[reached[next]].children) {
        ASSERT_EQ(links[child].parent, reached[next]);
        reached.push_back(child);
      }
    }
    EXPECT_EQ(std::set(reached.begin(), reached.end()).size(), size);
    for (std::size_t level = 0; level < 3; ++level) {
      std::set<std::uint64_t> entered{places[root][level]};
      for (Rank rank = 0; rank < size; ++rank) {
        if (rank != root && places[rank][level] != places[*links[rank].parent][level]) {
          EXPECT_TRUE(entered.insert(places[rank][level]).second) << "trial " << trial << ", level " << level;
        }
      }
    }
  }
}

TEST(WithinHost, PlacementChangesNoResult) {
  std::mt19937 random(5);
  for (const Rank size : {9, 12, 19}) {
    Stage stage(size, size == 12 ? Stage::Sends::synchronous : Stage::Sends::eager);
    for (const auto type : {datatype::ElementType::uint64, datatype::ElementType::float64}) {
      for (const Count count : {3, 300, 10'001}) {
        stage.bind({});
        const std::vector<Values> expected = sums_of(stage, type, count);
        stage.bind(random_places(size, random), true);
        EXPECT_TRUE(sums_of(stage, type, count) == expected) << size << " crowded ranks, count " << count;
        stage.bind(random_places(size, random));
        EXPECT_TRUE(sums_of(stage, type, count) == expected) << size << " ranks, count " << count;
        check_broadcast(stage, count, static_cast<Rank>(random() % size));
      }
    }
    for (const bool is_crowded : {false, true}) {
      stage.bind(random_places(size, random), is_crowded);
      stage.plan([](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
      stage.expect_all_to_wait_for(static_cast<Rank>(random() % size));
    }
  }
}

TEST(WithinHost, PublishingSlicesKeepsTheBits) {
  constexpr auto type = datatype::ElementType::float64;
  for (const auto& [size, count] : {std::pair(1, 5), {3, 2}, {3, 30'001}, {4, 40'003}, {7, 999}, {35, 700}}) {
    Stage stage(size, Stage::Sends::eager);
    EXPECT_TRUE(sums_of(stage, type, count, allreduce_ring_published) ==
                sums_of(stage, type, count, allreduce_ring));
    EXPECT_TRUE(sums_of(stage, type, count, allreduce_rabenseifner_published) ==
                sums_of(stage, type, count, allreduce_rabenseifner));
  }
}

TEST(WithinHost, LongBroadcastsPassThroughTheSmallPoolsOfACrowdedHost) {
  for (const auto sends : {Stage::Sends::eager, Stage::Sends::synchronous}) {
    Stage stage(11, sends);
    for (const Rank root : {0, 5}) {
      stage.job().pretend_ranks_on_host(256);
      check_broadcast(stage, 50'001, root);
    }
  }
}

/// The pool has room for one copy of the message and not for seven, and no reader runs meanwhile.
TEST(WithinHost, BroadcastIsWrittenOnce) {
  Stage stage(8, Stage::Sends::eager);
  stage.job().pretend_ranks_on_host(256);
  const Values values = values_of(0, 0, messaging::eager_limit / sizeof(Value));
  const auto memories = stage.memories([&](Rank rank) { return rank == 0 ? values : Values(values.size()); });
  stage.plan([&](Schedule& schedule, const Team& team, Rank rank) {
    plan_broadcast(schedule, team, memories[rank].buffer(), 0);
  });
  stage.schedule(0).start();
  EXPECT_TRUE(stage.schedule(0).is_complete());
  for (Rank rank = 1; rank < stage.size(); ++rank) {
    stage.schedule(rank).start();
    stage.job().settle();
    EXPECT_TRUE(memories[rank].values() == values) << "rank " << rank;
  }
}

}  // namespace
}  // namespace ductile::collective
