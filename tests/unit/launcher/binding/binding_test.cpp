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

TEST(Binding, ToListedProcessors) {
  EXPECT_EQ(bound("-bind-to user:3+11,0", 3), "3,11 0 3,11");
  EXPECT_EQ(bound("--cpu-set 2,5-7", 2), "2,5,10,13 6-7,14-15");
  EXPECT_EQ(bound("--cpu-set 2 --bind-to none", 2), "2,10 2,10");
  EXPECT_EQ(bound("--cpu-list 5,2 --bind-to cpu-list:ordered", 2), "5,13 2,10");
  EXPECT_EQ(bound("--map-by pe-list=5,2:ordered", 2), "5,13 2,10");
  EXPECT_EQ(bound("--exclude-processors 0,8 --bind-to core", 1), "1,9");
  EXPECT_THROW(bound("--cpu-set 8", 1), CommandError);
  EXPECT_THROW(bound("-bind-to user:0", 1, two_sockets(6)), CommandError);
}

TEST(Binding, RanksCanBeNumberedInAnotherOrder) {
  EXPECT_EQ(bound("--map-by socket --bind-to core --rank-by fill", 4), "0,8 1,9 4,12 5,13");
  EXPECT_EQ(bound("--map-by ppr:2:socket --bind-to core --rank-by socket", 4), "0,8 4,12 1,9 5,13");
}

TEST(Binding, ByARankFile) {
  const PlacementOptions options{
      .rank_file = {{.processors = {{.socket = 1, .numbers = {0, 2}}}}, {.processors = {{.socket = 0}}}}};
  Machine machine = two_sockets();
  EXPECT_EQ(bind_by_rank_file(options, 0, machine), (Processors{4, 6, 12, 14}));
  EXPECT_EQ(bind_by_rank_file(options, 1, machine), (Processors{0, 1, 2, 3, 8, 9, 10, 11}));
}

TEST(Binding, ByTheSettingsOfOtherLaunchers) {
  EXPECT_EQ(bound("-genv I_MPI_PIN_DOMAIN omp -genv OMP_NUM_THREADS 4", 2), "0-1,8-9 2-3,10-11");
  EXPECT_EQ(bound("-genv I_MPI_PIN_DOMAIN socket", 2), "0-3,8-11 4-7,12-15");
  EXPECT_EQ(bound("-genv I_MPI_PIN_DOMAIN [0x101,c]", 2), "0,8 2-3");
  EXPECT_EQ(bound("-genv I_MPI_PIN_PROCESSOR_LIST 3,5-6", 3), "3 5 6");
  EXPECT_EQ(bound("-genv I_MPI_PIN_PROCESSOR_LIST 3 -genv I_MPI_PIN off", 2), "");
  EXPECT_EQ(bound("--mca hwloc_base_binding_policy core --mca rmaps_base_mapping_policy socket", 2),
            "0,8 4,12");
  EXPECT_EQ(bound("-x OMPI_MCA_hwloc_base_binding_policy=core --bind-to none", 2), "");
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
