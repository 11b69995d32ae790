#include "launcher/output/line_merger.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "launcher/common/text.hpp"

namespace ductile::launcher {
namespace {

class Merging : public testing::Test {
 protected:
  std::string after_ticks(int count) {
    for (; count > 0 && merger.needs_ticks(); --count) {
      merger.tick();
    }
    return merger.take();
  }

  LineMerger merger;
  LineMerger::Source a = merger.add("a:");
  LineMerger::Source b = merger.add("b:");
};

TEST_F(Merging, LinesStayWholeHoweverTheyAreCut) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::array<std::string, 2> fed;
    for (int step = 0; step < 60; ++step) {
      const bool first = random() % 2 == 0;
      const std::string piece = std::to_string(step) + (random() % 3 == 0 ? "\n" : "");
      fed[first ? 0 : 1] += piece;
      merger.feed(first ? a : b, piece);
      if (step % 2 == 0) {
        merger.tick();
      }
    }
    merger.feed(a, ".\n");
    merger.feed(b, ".\n");
    std::array<std::string, 2> merged;
    for (const std::string& line : split(merger.take(), "\n")) {
      merged[line.starts_with("a:") ? 0 : 1] += line.substr(2) + '\n';
    }
    ASSERT_EQ(merged[0] + merged[1], fed[0] + ".\n" + fed[1] + ".\n") << "seed " << seed;
  }
}

TEST_F(Merging, APromptIsShownAndOthersWaitForItsEnd) {
  merger.feed(a, "size? ");
  EXPECT_EQ(merger.take(), "");
  EXPECT_EQ(after_ticks(LineMerger::ticks_before_showing), "a:size? ");
  merger.feed(b, "ready\n");
  EXPECT_EQ(after_ticks(5), "");
  merger.feed(a, "4\n");
  EXPECT_EQ(merger.take(), "4\nb:ready\n");
}

TEST_F(Merging, OthersDoNotWaitForEver) {
  merger.feed(a, "size? ");
  after_ticks(LineMerger::ticks_before_showing);
  merger.feed(b, "ready\n");
  EXPECT_EQ(after_ticks(LineMerger::ticks_before_breaking), "\nb:ready\n");
  EXPECT_FALSE(merger.needs_ticks());
}

TEST_F(Merging, ALineCutByAFullBufferWaitsForItsRest) {
  merger.feed(a, std::string(4096, 'x'));
  merger.feed(b, "ready\n");
  EXPECT_EQ(after_ticks(1000), "b:ready\n");
}

TEST_F(Merging, AnEndlessLineIsPassedOn) {
  const std::string piece(64 * kibibyte, 'x');
  Bytes passed = 0;
  for (Bytes fed = piece.size(); fed < 4 * LineMerger::max_kept_line; fed += piece.size()) {
    merger.feed(a, piece);
    passed += merger.take().size();
    ASSERT_LE(fed, passed + LineMerger::max_kept_line);
  }
}

TEST_F(Merging, AMissingLastNewlineIsAddedOnlyIfMoreFollows) {
  merger.feed(a, "one");
  merger.remove(a);
  EXPECT_EQ(merger.take(), "a:one");
  merger.feed(b, "two");
  merger.remove(b);
  EXPECT_EQ(merger.take(), "\nb:two");
}

}  // namespace
}  // namespace ductile::launcher
