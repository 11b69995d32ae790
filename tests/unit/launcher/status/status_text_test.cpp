#include "launcher/status/status_text.hpp"

#include <gtest/gtest.h>

#include "launcher/status/wait_graph.hpp"

namespace ductile::launcher {
namespace {

using Ranks = std::vector<std::uint32_t>;

RankReport receiving_from(std::uint32_t peer, os::Nanoseconds time = 2 * os::second) {
  return {"n1", 4711, "running", control::Waiting{"MPI_Recv", ProcessId{peer}, 7, time}};
}

RankReport computing() {
  return {"n2", 4712, "running"};
}

std::string text_of(const std::vector<RankReport>& ranks, Grouping folding = Grouping::alike) {
  const std::string text = status_as_table({.ranks = ranks}, folding);
  return text.substr(text.find('\n') + 1);
}

TEST(StatusText, RanksThatWaitForOnePeerShareALine) {
  EXPECT_EQ(text_of({receiving_from(2), receiving_from(2, 3 * os::second), computing(), receiving_from(2)}),
            "ranks 0-1,3 are held up by rank 2, which is not waiting in MPI\n"
            "RANK   HOST  PID   STATE    WAITING IN\n"
            "0-1,3  n1    -     running  MPI_Recv, peer 2, tag 7, for 2.0 s to 3.0 s\n"
            "2      n2    4712  running  -\n");
}

TEST(StatusText, ARingOfAnySizeTakesAFewLines) {
  constexpr std::uint32_t size = 100'000;
  std::vector<RankReport> ranks;
  for (std::uint32_t rank = 0; rank < size; ++rank) {
    ranks.push_back(receiving_from((rank + 1) % size));
  }
  EXPECT_EQ(
      text_of(ranks),
      "cycle: 0 -> 1 -> 2 -> 3 -> 4 -> 5 -> 6 -> 7 -> (99992 more) -> 0; each waits for the next, so this "
      "may be a deadlock\n"
      "RANK     HOST  PID   STATE    WAITING IN\n"
      "0-99998  n1    -     running  MPI_Recv, peer rank+1, tag 7, for 2.0 s\n"
      "99999    n1    4711  running  MPI_Recv, peer 0, tag 7, for 2.0 s\n");
}

TEST(StatusText, UnfoldedEachRankHasItsPid) {
  EXPECT_EQ(text_of({computing(), computing()}, Grouping::none),
            "RANK  HOST  PID   STATE    WAITING IN\n"
            "0     n2    4712  running  -\n"
            "1     n2    4712  running  -\n");
}

TEST(WaitAnalysis, ChainsEndInACycleOrAtARank) {
  const WaitAnalysis analysis =
      analyze_waits({receiving_from(3), receiving_from(2), receiving_from(3), receiving_from(1),
                     receiving_from(6), computing(), receiving_from(5), receiving_from(7)});
  EXPECT_EQ(analysis.cycles, (std::vector<Ranks>{{1, 2, 3}, {7}}));
  EXPECT_EQ(analysis.waiters, (std::map<std::uint32_t, Ranks>{{5, {4, 6}}}));
}

TEST(WaitAnalysis, BriefWaitsMakeNoCycle) {
  EXPECT_TRUE(analyze_waits({receiving_from(1), receiving_from(0, 5 * os::millisecond)}).cycles.empty());
}

}  // namespace
}  // namespace ductile::launcher
