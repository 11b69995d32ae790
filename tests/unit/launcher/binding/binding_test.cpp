#include "launcher/binding/binding.hpp"

#include <gtest/gtest.h>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/command_line.hpp"

namespace ductile::launcher {
namespace {

/// Two sockets of four cores. Core n has the processors n and n + 8.
Machine two_sockets(unsigned first_allowed_core = 0) {
  Topology topology;
  for (unsigned core = first_allowed_core; core < 8; ++core) {
    for (const unsigned sibling : {0, 1}) {
      topology.push_back({core + 8 * sibling, {2 * core + sibling, core, core / 2, core / 4, core / 4, 0}});
    }
  }
  return Machine(topology);
}

PlacementOptions placement(const std::string& flags) {
  return parse_command_line(split(flags + " app", " ")).placement;
}

std::string bound(const std::string& flags, std::uint32_t ranks, Machine machine = two_sockets()) {
  std::string text;
  for (const Processors& processors : bind_ranks(placement(flags), ranks, machine)) {
    text += (text.empty() ? "" : " ") + split(describe_binding(processors), " ").back();
  }
  return text;
}

TEST(Binding, ByDefaultRanksThatFitGetEqualSharesOfWholeCores) {
  EXPECT_EQ(bound("", 1), "");
  EXPECT_EQ(bound("", 2), "0-3,8-11 4-7,12-15");
  EXPECT_EQ(bound("", 3), "0-1,8-9 2-3,10-11 5-6,13-14");
  EXPECT_EQ(bound("", 9), "");
  EXPECT_EQ(bound("", 2, two_sockets(6)), "6,14 7,15");
  EXPECT_EQ(bound("--use-hwthread-cpus", 4, two_sockets(6)), "6 14 7 15");
}

TEST(Binding, ToALevel) {
  EXPECT_EQ(bound("--bind-to none", 2), "");
  EXPECT_EQ(bound("--bind-to core", 2), "0,8 1,9");
  EXPECT_EQ(bound("--bind-to core", 3, two_sockets(6)), "6,14 7,15 6,14");
  EXPECT_EQ(bound("--bind-to hwthread", 3), "0 8 1");
  EXPECT_EQ(bound("--bind-to l3cache", 2), "0-1,8-9 4-5,12-13");
  EXPECT_EQ(bound("--bind-to socket", 3), "0-3,8-11 0-3,8-11 4-7,12-15");
}

TEST(Binding, WithAMapping) {
  EXPECT_EQ(bound("--map-by socket --bind-to core", 3), "0,8 4,12 1,9");
  EXPECT_EQ(bound("--map-by ppr:2:numa --bind-to core", 4), "0,8 1,9 4,12 5,13");
  EXPECT_EQ(bound("--map-by node:PE=3", 2), "0-2,8-10 3-5,11-13");
  EXPECT_THROW(bound("--map-by node:PE=3", 3), CommandError);
  Machine machine = two_sockets();
  EXPECT_EQ(count_mapped_ranks(placement("--map-by ppr:3:socket"), machine), 6);
}

}  // namespace
}  // namespace ductile::launcher
