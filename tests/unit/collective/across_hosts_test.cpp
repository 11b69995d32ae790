#include <bit>

#include "collective/stage.hpp"

namespace ductile::collective {
namespace {

using Hosts = std::vector<std::uint32_t>;

Hosts in_blocks(Rank hosts, Rank block) {
  Hosts placement;
  for (Rank rank = 0; rank < hosts * block; ++rank) {
    placement.push_back(rank / block);
  }
  return placement;
}

Hosts in_turn(Rank hosts, Rank ranks) {
  Hosts placement;
  for (Rank rank = 0; rank < ranks; ++rank) {
    placement.push_back(rank % hosts);
  }
  return placement;
}

HostMap map_of(const Hosts& hosts) {
  HostMap map;
  for (const std::uint32_t host : hosts) {
    map.append(HostId{host});
  }
  return map;
}

/// Calls `test` on regular and on seeded random placements, with both kinds of sends.
void on_every_placement(const std::function<void(Stage&, const HostMap&, std::mt19937&)>& test) {
  std::vector<Hosts> placements{in_blocks(2, 2), in_blocks(3, 4),  in_blocks(5, 2),
                                in_blocks(2, 3), in_blocks(2, 10), in_turn(3, 7),
                                in_turn(8, 11),  in_turn(1, 3),    in_turn(3, 3)};
  std::mt19937 random(8);
  while (placements.size() < 24) {
    Hosts& hosts = placements.emplace_back(3 + random() % 11);
    const auto choices = 2 + random() % 4;
    std::ranges::generate(hosts, [&] { return 3 * (random() % choices); });
    if (placements.size() % 3 == 0) {
      std::ranges::sort(hosts);
    }
  }
  for (const Hosts& hosts : placements) {
    for (const auto sends : {Stage::Sends::eager, Stage::Sends::synchronous}) {
      SCOPED_TRACE(testing::PrintToString(hosts));
      Stage stage(static_cast<Rank>(hosts.size()), sends);
      stage.place(map_of(hosts));
      test(stage, map_of(hosts), random);
    }
  }
}

Rank any_rank(const Stage& stage, std::mt19937& random) {
  return static_cast<Rank>(random() % stage.size());
}

/// Neither associative nor commutative, so its result tells the whole tree. It leaves gaps alone.
class TreeDigest final : public UserFunction {
 public:
  void apply(const std::byte* in, std::byte* inout, Count count) const override {
    for (Count index = 0; index < 2 * count; index += 2) {
      Value& right = reinterpret_cast<Value*>(inout)[index];
      right = std::rotl(reinterpret_cast<const Value*>(in)[index] + 3 * right, 29) * 0x9e3779b97f4a7c15;
    }
  }
};

enum class Arithmetic { integers, floats, digest };

/// A reduction to `root`, or to all if there is none.
struct Trial {
  Arithmetic arithmetic;
  Count count;
  std::optional<Rank> root;
  bool is_in_place = false;

  Memory input_of(Rank rank) const {
    Values values = values_of(rank, 0, count);
    if (arithmetic == Arithmetic::floats) {
      for (Value& value : values) {
        value = std::bit_cast<Value>(1.0 / static_cast<double>(value % 999 + 1));
      }
    }
    return {spacing_of(rank), values};
  }

  Rank spacing_of(Rank rank) const { return arithmetic == Arithmetic::digest ? 1 : rank; }

  void plan(Schedule& schedule, const Team& team, const Memory& input, const Memory& output) const {
    const auto type =
        arithmetic == Arithmetic::floats ? datatype::ElementType::float64 : datatype::ElementType::uint64;
    const datatype::LayoutRef element = datatype::predefined(type);
    const Ref<TreeDigest> digest = make_ref<TreeDigest>();
    const datatype::Layout& item = *input.array().layout;
    constexpr auto sum = datatype::ReduceOp::sum;
    const Reduction reduction = arithmetic == Arithmetic::digest
                                    ? Reduction(*digest, item, count % 2 == 0)
                                    : Reduction(datatype::find_kernel(sum, type), item, *element, sum);
    const ReductionArguments data{input.array().base, output.array().base, reduction};
    root ? plan_reduce(schedule, team, data, count, *root) : plan_allreduce(schedule, team, data, count);
  }

  /// What every rank's input and output hold afterwards.
  std::vector<Values> play(Stage& stage) const {
    std::vector<Memory> memories;
    for (Rank rank = 0; rank < stage.size(); ++rank) {
      memories.push_back(input_of(rank));
      memories.emplace_back(spacing_of(rank), count);
    }
    stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
      const Memory* own = &memories[2 * static_cast<std::size_t>(rank)];
      plan(schedule, team, own[0], own[is_in_place ? 0 : 1]);
    });
    std::vector<Values> contents(memories.size());
    std::ranges::transform(memories, contents.begin(), &Memory::values);
    return contents;
  }
};

void expect_bits_of_one_host(Stage& stage, const HostMap& map, const Trial& trial) {
  stage.place(map_of(Hosts(stage.size())));
  const std::vector<Values> expected = trial.play(stage);
  stage.place(map);
  EXPECT_TRUE(trial.play(stage) == expected) << "arithmetic " << number(trial.arithmetic) << ", count "
                                             << trial.count << ", root " << trial.root.value_or(-1);
}

TEST(AcrossHosts, BarrierWaitsForEveryRank) {
  on_every_placement([](Stage& stage, const HostMap&, std::mt19937&) {
    for (Rank last = 0; last < stage.size(); ++last) {
      stage.plan([](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
      stage.expect_all_to_wait_for(last);
    }
  });
}

TEST(AcrossHosts, BroadcastReachesEveryRankFromEveryRoot) {
  on_every_placement([](Stage& stage, const HostMap&, std::mt19937& random) {
    for (Rank root = 0; root < stage.size(); ++root) {
      const Count length = random() % 40 == 0 ? 21'000 : std::array{0, 1, 300}.at(random() % 3);
      const Values values = values_of(root, 0, length);
      const auto memories = stage.memories([&](Rank rank) { return rank == root ? values : Values(length); });
      stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
        plan_broadcast(schedule, team, memories[rank].buffer(), root);
      });
      for (const Memory& memory : memories) {
        ASSERT_TRUE(memory.values() == values) << "root " << root;
      }
    }
  });
}

TEST(AcrossHosts, AllgatherKeepsRankOrder) {
  on_every_placement([](Stage& stage, const HostMap&, std::mt19937&) {
    for (const Count count : {0, 1, 150}) {
      const auto inputs = stage.memories([&](Rank rank) { return values_of(rank, 0, count); });
      const auto outputs = stage.memories([&](Rank) { return count * stage.size(); });
      stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
        plan_allgather(schedule, team, inputs[rank].buffer(), outputs[rank].blocks(count));
      });
      Values expected;
      for (const Memory& input : inputs) {
        append(expected, input.values());
      }
      for (const Memory& output : outputs) {
        ASSERT_EQ(output.values(), expected);
      }
    }
  });
}

TEST(AcrossHosts, AlltoallDeliversEachBlock) {
  on_every_placement([](Stage& stage, const HostMap&, std::mt19937& random) {
    const Count count = 1 + random() % 3;
    const auto blocks_of = [&](Rank rank, bool is_outgoing) {
      Values all;
      for (Rank other = 0; other < stage.size(); ++other) {
        append(all, is_outgoing ? values_of(rank, other, count) : values_of(other, rank, count));
      }
      return all;
    };
    const auto inputs = stage.memories([&](Rank rank) { return blocks_of(rank, true); });
    const auto outputs = stage.memories([&](Rank) { return count * stage.size(); });
    stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
      plan_alltoall(schedule, team, inputs[rank].blocks(count), outputs[rank].blocks(count));
    });
    stage.play([&](Schedule& schedule, const Team& team, Rank rank) {
      plan_alltoall_in_place(schedule, team, inputs[rank].blocks(count));
    });
    for (Rank rank = 0; rank < stage.size(); ++rank) {
      ASSERT_EQ(outputs[rank].values(), blocks_of(rank, false));
      ASSERT_EQ(inputs[rank].values(), blocks_of(rank, false));
    }
  });
}

TEST(AcrossHosts, ReductionsGiveTheBitsOfOneHost) {
  on_every_placement([](Stage& stage, const HostMap& map, std::mt19937& random) {
    for (const Arithmetic arithmetic : {Arithmetic::integers, Arithmetic::floats, Arithmetic::digest}) {
      for (const Count count : {1, 6, random() % 4 == 0 ? 2100 : 701}) {
        expect_bits_of_one_host(stage, map, {arithmetic, count, std::nullopt, random() % 2 == 0});
        expect_bits_of_one_host(stage, map, {arithmetic, count, any_rank(stage, random), random() % 2 == 0});
      }
    }
  });
}

TEST(AcrossHosts, LongArraysAreReducedPieceByPiece) {
  Stage stage(4, Stage::Sends::eager);
  for (const std::optional<Rank> root : {std::optional<Rank>(), std::optional(1), std::optional(3)}) {
    expect_bits_of_one_host(stage, map_of({0, 1, 0, 1}), {Arithmetic::integers, 70'001, root, root == 3});
  }
}

TEST(AcrossHosts, EachHostSendsAsFewMessagesAsOneRankWould) {
  for (const Hosts& hosts : {in_blocks(4, 4), in_blocks(4, 3), in_turn(4, 13)}) {
    SCOPED_TRACE(testing::PrintToString(hosts));
    Stage stage(static_cast<Rank>(hosts.size()), Stage::Sends::eager);
    const auto inputs = stage.memories([](Rank) { return Values{0}; });
    const auto outputs = stage.memories([&](Rank) { return Count{stage.size()}; });
    const auto expect_crossings = [&](std::uint64_t expected, const Stage::PlanRank& plan) {
      stage.place(map_of(Hosts(stage.size())));
      const std::uint64_t flat = stage.count_crossings(map_of(hosts), plan);
      stage.place(map_of(hosts));
      EXPECT_EQ(stage.count_crossings(map_of(hosts), plan), expected);
      // Only the binomial tree over aligned blocks is as good already.
      EXPECT_TRUE(expected < flat || (expected == 3 && hosts == in_blocks(4, 4))) << flat;
    };
    expect_crossings(8, [](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
    expect_crossings(3, [&](Schedule& schedule, const Team& team, Rank rank) {
      plan_broadcast(schedule, team, inputs[rank].buffer(), 5);
    });
    expect_crossings(8, [&](Schedule& schedule, const Team& team, Rank rank) {
      plan_allgather(schedule, team, inputs[rank].buffer(), outputs[rank].blocks(1));
    });
    expect_crossings(12, [&](Schedule& schedule, const Team& team, Rank rank) {
      plan_alltoall_in_place(schedule, team, outputs[rank].blocks(1));
    });
    for (const Arithmetic arithmetic : {Arithmetic::integers, Arithmetic::floats}) {
      for (const std::optional<Rank> root : {std::optional<Rank>(), std::optional(5)}) {
        expect_crossings(root ? 3 : 8, [&](Schedule& schedule, const Team& team, Rank rank) {
          Trial{arithmetic, 1, root}.plan(schedule, team, inputs[rank], outputs[rank]);
        });
      }
    }
  }
}

TEST(HostGrouping, KeepsNoPositionsForALargeScatteredTeam) {
  constexpr Rank ranks = 100'000;
  const messaging::Roster roster(ProcessId{0}, ranks);
  const HostMap scattered = map_of(in_turn(1000, ranks));
  const HostGrouping dealt(roster, 54'321, scattered);
  EXPECT_FALSE(dealt.knows_positions());
  EXPECT_EQ(dealt.hosts(), 1000);
  EXPECT_EQ(dealt.own_host(), 321);
  EXPECT_EQ(dealt.own_place(), 54);
  const HostMap blocks = map_of(in_blocks(1000, 100));
  EXPECT_EQ(HostGrouping(roster, 0, blocks).position_of(777), 777);
}

}  // namespace
}  // namespace ductile::collective
