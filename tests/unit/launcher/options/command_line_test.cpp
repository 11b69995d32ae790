#include "launcher/options/command_line.hpp"

#include <gtest/gtest.h>

#include "launcher/common/text.hpp"
#include "launcher/complaint.hpp"

namespace ductile::launcher {
namespace {

Options parse(std::string_view line) {
  return parse_command_line(split(line, " "));
}

TEST(CommandLine, SectionsHaveTheirOwnFlags) {
  const Options options = parse("-genv A 1 -x B=2=3 --np=2 -wdir d one -n 9 : -env C=4 -x D=5 -- -two");
  ASSERT_EQ(options.programs.size(), 2);
  EXPECT_EQ(options.environment, (Environment{{"A", "1"}, {"B", "2=3"}}));
  EXPECT_TRUE(options.programs[0] == (Program{.ranks = 2, .command = {"one", "-n", "9"}, .directory = "d"}));
  EXPECT_TRUE(options.programs[1] == (Program{.command = {"-two"}, .environment = {{"C", "4"}, {"D", "5"}}}));
}

TEST(CommandLine, FlagsWithoutEffectTakeTheirValues) {
  const Options options = parse("--oversubscribe --mca btl self,sm -rmk user --allow-run-as-root app");
  EXPECT_EQ(options.programs.front().command, Words{"app"});
}

TEST(CommandLine, Times) {
  EXPECT_EQ(parse("--timeout 90 app").limits.time, 90 * os::second);
  EXPECT_EQ(parse("--timeout 0.5s app").limits.time, 500 * os::millisecond);
  EXPECT_EQ(parse("--timeout 2h app").limits.time, 7200 * os::second);
  EXPECT_FALSE(parse("--timeout 0 app").limits.time);
}

TEST(CommandLine, Mappings) {
  const PlacementOptions placement =
      parse("--map-by ppr:2:socket:PE=4 --bind-to core:overload-allowed a").placement;
  EXPECT_EQ(placement.ranks_per_part, 2);
  EXPECT_EQ(placement.counted_by, Level::socket);
  EXPECT_EQ(placement.cores_per_rank, 4);
  EXPECT_EQ(placement.bind_to, Level::core);
  EXPECT_EQ(parse("--map-by :OVERSUBSCRIBE a").placement.spread_over, Level::host);
}

TEST(CommandLine, TheNetwork) {
  const NetworkOptions network =
      parse("-iface ib0 -launcher ssh -launcher-exec rsh --host-timeout 10 a").network;
  EXPECT_EQ(network.interface, "ib0");
  EXPECT_EQ(network.starter, "rsh");
  EXPECT_TRUE(network.prefers_ssh);
  EXPECT_EQ(network.host_timeout, 10 * os::second);
}

TEST(CommandLine, WrongUsageNamesItsCause) {
  const std::vector<std::pair<std::string_view, std::string_view>> cases{
      {"", "no program"},
      {"-n", "-n needs a value"},
      {"--launcher shh true", "use ssh or slurm"},
      {"-n 0 a", "'0'"},
      {"-n -1 a", "'-1'"},
      {"-n 2x a", "'2x'"},
      {"-n 4294967297 a", "'4294967297'"},
      {"--frobnicate a", "'--frobnicate'"},
      {"-l=1 a", "takes no value"},
      {"-genv A", "a name and a value"},
      {"a :", "missing after ':'"},
      {"a : : b", "missing before ':'"},
      {"a : -n 2", "none follows"},
      {"--timeout soon a", "'soon'"},
      {"--timeout nan a", "'nan'"},
      {"--bind-to moon a", "'moon'"},
      {"--job a/b a", "not a job name"},
      {"-H a:many a", "'many'"},
      {"--host-timeout 0 a", "a time above 0"},
      {"-f /no/such/file a", "No such file"},
      {"--on-failure panic a", "does not know 'panic'"},
      {"--checkpoint-every=0s a", "a time above 0"},
  };
  for (const auto& test : cases) {
    expect_usage_error([&] { parse(test.first); }, test.second);
  }
}

}  // namespace
}  // namespace ductile::launcher
