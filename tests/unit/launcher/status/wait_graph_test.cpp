#include "launcher/status/wait_graph.hpp"

#include <gtest/gtest.h>

#include "launcher/status/sample_ranks.hpp"

namespace ductile::launcher {
namespace {

using Ranks = std::vector<std::uint32_t>;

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
