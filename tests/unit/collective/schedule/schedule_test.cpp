#include <numeric>
#include <thread>

#include "collective/algorithms/algorithms.hpp"
#include "collective/blocking.hpp"
#include "collective/stage.hpp"

namespace ductile::collective {
namespace {

using datatype::ElementType;

TEST(TagSequence, PersistentTagsNeverMeetTheOthers) {
  TagSequence sequence;
  EXPECT_EQ(sequence.next(), 0);
  EXPECT_EQ(sequence.next_persistent(), 1 << 30);
  EXPECT_EQ(sequence.next(), 1);
  sequence.reset();
  EXPECT_EQ(sequence.next(), 0);
}

TEST(Schedule, AMismatchIsReportedWhereItShowsAndNobodyHangs) {
  Stage stage(8, Stage::Sends::synchronous);
  const auto memory = stage.memories([](Rank rank) { return values_of(rank, 0, rank == 4 ? 200 : 300); });
  stage.plan([&](Schedule& schedule, const Team& team, Rank rank) {
    schedule.demand_exact_sizes();
    broadcast_binomial(Planner::among_peers(schedule, team), memory[rank].buffer(), 0);
  });
  stage.run();
  EXPECT_FALSE(stage.schedule(1).error());
  EXPECT_EQ(stage.schedule(4).error()->error_class(), ErrorClass::truncate);
  EXPECT_STREQ(stage.schedule(4).error()->what(),
               "the counts and datatypes do not match: rank 0 sent 2400 bytes where 1600 were expected");
  EXPECT_EQ(stage.schedule(5).error()->error_class(), ErrorClass::not_same);
  EXPECT_EQ(memory[4].values(), values_of(0, 0, 200));
}

TEST(Schedule, KeepsItsLayoutsAndReadsItsBuffersAnewInEachRun) {
  Stage stage(2, Stage::Sends::eager);
  std::vector<Values> words(2, Values(3));
  stage.plan([&](Schedule& schedule, const Team& team, Rank rank) {
    const auto ends = datatype::vector(2, 1, 2, *datatype::predefined(ElementType::uint64));
    plan_broadcast(schedule, team, Buffer(words[rank].data(), 1, *ends), 0);
  });
  for (Value run = 1; run <= 3; ++run) {
    std::fill(words[0].begin(), words[0].end(), run);
    stage.run();
    EXPECT_EQ(words[1], (Values{run, 0, run}));
  }
}

TEST(Schedule, SaysWhomItWaitsForAndMayBeDestroyedOnceTheEndpointHasFailed) {
  Stage stage(2, Stage::Sends::eager);
  stage.plan([](Schedule& schedule, const Team& team, Rank) { plan_barrier(schedule, team); });
  stage.schedule(0).start();
  stage.job().settle();
  EXPECT_EQ(stage.schedule(0).awaited().peer, ProcessId{1});
  stage.job()[0].fail({ErrorClass::proc_failed, "a rank has died"});
  EXPECT_THROW(stage.schedule(0).run(), Error);
}

TEST(Schedule, OneWideRoundAllocatesNothing) {
  const datatype::LayoutRef layout = datatype::predefined(ElementType::uint64);
  const Reduction sum(datatype::find_kernel(datatype::ReduceOp::sum, ElementType::uint64), *layout, *layout,
                      datatype::ReduceOp::sum);
  Stage stage(1, Stage::Sends::eager);
  Team team = stage.team(0);
  team.local = make_ref<messaging::Roster>(ProcessId{0}, widest_group);
  Value value = 0;
  Schedule schedule(team, 0);
  plan_allreduce(schedule, team, {&value, &value, sum}, 1);
  EXPECT_FALSE(schedule.memory().has_allocated());
}

TEST(ScratchCache, GivesABlockOutAgainAndStaysBounded) {
  ScratchCache cache;
  ScratchCache::Block block = cache.take(mebibyte);
  const std::byte* memory = block.memory.get();
  cache.give_back(std::move(block));
  EXPECT_EQ(cache.take(mebibyte - 1).memory.get(), memory);
  for (Bytes size = mebibyte; size <= 32 * mebibyte; size += mebibyte) {
    cache.give_back(ScratchCache::allocate(size));
    EXPECT_LE(cache.cached_bytes(), ScratchCache::most_bytes);
  }
}

void use_each_blocking_collective(const Team& team) {
  TagSequence sequence;
  const Blocking blocking(team, sequence);
  const auto bytes = [](Values& values) { return std::as_writable_bytes(std::span(values)); };
  const auto rank = static_cast<Value>(team.rank);
  blocking.barrier();
  Values one{rank};
  Values three(3);
  blocking.allgather(bytes(one), bytes(three));
  EXPECT_EQ(three, (Values{0, 1, 2}));
  blocking.allreduce(bytes(three), ElementType::uint64, datatype::ReduceOp::sum);
  EXPECT_EQ(three, (Values{0, 3, 6}));
  blocking.broadcast(bytes(one), 2);
  EXPECT_EQ(one, Values{2});
  Values incoming(3);
  blocking.alltoall(bytes(three), bytes(incoming));
  EXPECT_EQ(incoming, Values(3, 3 * rank));
  const std::vector<Bytes> sizes{0, 8, 16};
  Values own(rank, rank);
  blocking.allgatherv(bytes(own), bytes(three), sizes);
  EXPECT_EQ(three, (Values{1, 2, 2}));
  Values varying(3 * rank);
  blocking.alltoallv(bytes(three), sizes, bytes(varying), std::vector<Bytes>(3, 8 * rank));
  EXPECT_EQ(varying, Values(3 * rank, rank));
}

TEST(Blocking, MovesPlainBytes) {
  const Stage stage(3, Stage::Sends::eager);
  std::vector<std::jthread> ranks;
  ranks.reserve(stage.size());
  for (Rank rank = 0; rank < stage.size(); ++rank) {
    ranks.emplace_back(use_each_blocking_collective, stage.team(rank));
  }
}

}  // namespace
}  // namespace ductile::collective
