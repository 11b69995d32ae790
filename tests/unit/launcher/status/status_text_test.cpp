#include "launcher/status/status_text.hpp"

#include <gtest/gtest.h>

#include "launcher/status/sample_ranks.hpp"

namespace ductile::launcher {
namespace {

std::string text_of(const std::vector<RankReport>& ranks, Grouping grouping = Grouping::alike) {
  const std::string text = status_as_table({.ranks = ranks}, grouping);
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

TEST(StatusText, UngroupedEachRankHasItsPid) {
  EXPECT_EQ(text_of({computing(), computing()}, Grouping::none),
            "RANK  HOST  PID   STATE    WAITING IN\n"
            "0     n2    4712  running  -\n"
            "1     n2    4712  running  -\n");
}

}  // namespace
}  // namespace ductile::launcher
