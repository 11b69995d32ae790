#include "launcher/options/word_file.hpp"

#include <gtest/gtest.h>

#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

TEST(WordFile, QuotesCommentsAndContinuations) {
  const auto lines = split_into_words("# it's a comment\n-n 2 \\\r\n a 'b c' \"\" x#y # z\n\nd", "f");
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].words, (Words{"-n", "2", "a", "b c", "", "x#y"}));
  EXPECT_EQ(lines[1].origin, "f, line 5");
  expect_usage_error([] { split_into_words("a\nb 'c", "f"); }, "f, line 2");
}

}  // namespace
}  // namespace ductile::launcher
