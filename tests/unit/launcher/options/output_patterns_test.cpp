#include "launcher/options/output_patterns.hpp"

#include <gtest/gtest.h>

namespace ductile::launcher {
namespace {

TEST(Patterns, ExpandAndEscape) {
  const PatternValues values{ProcessId{7}, Stream::error, "node", 12};
  EXPECT_EQ(expand_pattern("%h/%r.%R.%s %% %q %", values), "node/7.07.stderr % %q %");
  EXPECT_EQ(expand_pattern(literal_pattern("100%r"), values), "100%r");
}

}  // namespace
}  // namespace ductile::launcher
