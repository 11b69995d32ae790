#include "launcher/commands/subcommand.hpp"

#include <gtest/gtest.h>

#include "launcher/common/text.hpp"
#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

Arguments parse_resize(std::string_view line) {
  const Subcommand resize{"resize",
                          "JOB COUNT",
                          "resize it",
                          {{"force", "", "now"}, {"host H", "NAME", "add it"}, {"secret", "", ""}},
                          nullptr};
  return resize.parse(split(line, " "));
}

TEST(Subcommand, FlagsStandAnywhereAndInEverySpelling) {
  const Arguments arguments = parse_resize("--host=a=1 melt -force -H b 4 --host -c");
  EXPECT_EQ(arguments.operands, (Words{"melt", "4"}));
  EXPECT_TRUE(arguments.has("force"));
  EXPECT_EQ(arguments.values("host"), (Words{"a=1", "b", "-c"}));
}

TEST(Subcommand, WrongUsageNamesItsCause) {
  expect_usage_error([] { parse_resize("melt 4 --force=yes"); }, "--force takes no value");
  expect_usage_error([] { parse_resize("melt 4 -H"); }, "-H needs a value");
  expect_usage_error([] { parse_resize("melt 4 --froce"); }, "did you mean --force?");
  expect_usage_error([] { parse_resize("melt"); }, "too few arguments");
}

TEST(Subcommand, AnUndocumentedFlagWorksButIsNeverSuggested) {
  EXPECT_TRUE(parse_resize("melt 4 --secret").has("secret"));
  expect_usage_error([] { parse_resize("melt 4 --secrte"); }, "'--secrte'; use: ductile resize JOB COUNT");
}

}  // namespace
}  // namespace ductile::launcher
