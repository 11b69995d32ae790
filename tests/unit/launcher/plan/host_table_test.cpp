#include "launcher/plan/host_table.hpp"

#include <gtest/gtest.h>

#include <fstream>

#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/complaint.hpp"
#include "launcher/options/command_line.hpp"
#include "launcher/variables.hpp"

namespace ductile::launcher {
namespace {

Environment in_allocation() {
  return {{"SLURM_JOB_ID", "77"},
          {"SLURM_JOB_NODELIST", "node[1-3]"},
          {"SLURM_TASKS_PER_NODE", "2(x2),1"},
          {"SLURM_JOB_CPUS_PER_NODE", "8(x3)"},
          {"SLURMD_NODENAME", "node1"}};
}

HostTable table_for(const std::string& flags, const Environment& variables = {}) {
  const OnlyVariables scope(variables);
  const Options options = parse_command_line(split(flags + " program", " "));
  return {options, options.placement.ranks_per_part};
}

/// Each rank's host, with a dot for this one. By default there is a rank for each slot.
std::string places_in(const HostTable& table, std::uint64_t ranks = 0) {
  std::vector<control::Seat> seats(ranks > 0 ? ranks : table.count_slots());
  table.seat(seats);
  std::string places;
  for (const control::Seat& seat : seats) {
    places += seat.host == home_host ? "." : table.entries().at(number(seat.host)).name;
  }
  return places;
}

TEST(HostTable, RanksFillTheSlotsInOrderAndStartOver) {
  EXPECT_EQ(places_in(table_for("")), ".");
  EXPECT_EQ(places_in(table_for("-H a:2,localhost,b:3")), "aa.bbb");
  EXPECT_EQ(places_in(table_for("-H a:2,b:3"), 3), "aab");
  EXPECT_EQ(places_in(table_for("-H a:2,b"), 7), "aabaaba");
}

TEST(HostTable, AHostThatIsNamedAgainGetsMoreSlots) {
  const HostTable table = table_for("-H a,b,a:2");
  EXPECT_EQ(places_in(table), "abaa");
  EXPECT_EQ(table.describe().at(1).slots, 3);
  EXPECT_EQ(table_for("-H a,A,a.example").entries().size(), 2);
  EXPECT_EQ(table_for("-H a.one.example,a.two.example,192.0.2.1,192.0.2.10").entries().size(), 5);
}

std::string file_with(const std::string& text) {
  std::string path = testing::TempDir() + testing::UnitTest::GetInstance()->current_test_info()->name();
  std::ofstream(path) << text;
  return path;
}

TEST(HostTable, NamedHostsSelectFromAHostFile) {
  const std::string file = "-f " + file_with("a slots=2\nb slots=3\n");
  EXPECT_EQ(places_in(table_for(file + " -H b")), "bbb");
  EXPECT_EQ(places_in(table_for(file + " -H +n1:1,a")), "baa");
  EXPECT_EQ(places_in(table_for(file + " -H c")), "aabbbc");
  const HostTable table = table_for(file + " -H b first :");
  std::vector<control::Seat> seats{{.program = 0}, {.program = 1}};
  table.seat(seats);
  EXPECT_EQ(table.entries().at(number(seats[0].host)).name + table.entries().at(number(seats[1].host)).name,
            "ba");
  for (const char* host : {"+n2", "+e:1", "!^a"}) {
    EXPECT_THROW(table_for(file + " -H " + host), CommandError) << host;
  }
}

TEST(HostTable, OtherSchedulersGiveTheHosts) {
  EXPECT_EQ(places_in(table_for("", {{"PBS_NODEFILE", file_with("a\na\nb\n")}})), "aab");
  EXPECT_EQ(
      places_in(table_for("", {{"PE_HOSTFILE", file_with("a 1 all.q@a UNDEFINED\nb 2 all.q@b <NULL>\n")}})),
      "abb");
  const Environment lsf{{"LSB_MCPU_HOSTS", "a 2 b 1 "}};
  EXPECT_EQ(places_in(table_for("", lsf)), "aab");
  EXPECT_EQ(places_in(table_for("-rmk user", lsf)), ".");
  EXPECT_EQ(places_in(table_for("-H b", lsf)), "b");
}

TEST(HostTable, PlacementThatCannotBeCarriedOutIsRefused) {
  EXPECT_THROW(places_in(table_for("--nooversubscribe -H a:2"), 3), CommandError);
  EXPECT_THROW(table_for("--cpu-set 0 first : --cpu-set 1"), CommandError);
  EXPECT_THROW(table_for("-env I_MPI_PIN_PROCESSOR_LIST 0 first : -env I_MPI_PIN_PROCESSOR_LIST 1"),
               CommandError);
  EXPECT_THROW(table_for("--tune " + file_with("--bind-to none\n")), CommandError);
  EXPECT_EQ(places_in(table_for("-N 2 -H a,b first : -N 2")), "aabb");
}

TEST(HostTable, AParameterFileOfOpenMpiPlacesRanks) {
  EXPECT_EQ(places_in(table_for("--mca mca_base_param_files " + file_with("orte_default_dash_host = a,b\n"))),
            "ab");
}

TEST(HostTable, ACountForEachHostOverridesItsSlots) {
  EXPECT_EQ(places_in(table_for("-ppn 2 -H a:5,b,a")), "aabb");
}

TEST(HostTable, RanksCanBeNumberedInAnotherOrder) {
  EXPECT_EQ(places_in(table_for("--map-by node --rank-by slot -H a:3,b:3"), 5), "aaabb");
  EXPECT_EQ(places_in(table_for("--map-by ppr:2:node --rank-by node -H a,b")), "abab");
  EXPECT_EQ(places_in(table_for("--map-by seq -H a:3,b,a")), "aba");
  EXPECT_EQ(places_in(table_for("-nolocal -H a,localhost,b")), "ab");
}

TEST(HostTable, EachProgramCanHaveItsOwnHosts) {
  const auto places = [](const std::string& flags) {
    const HostTable table = table_for(flags);
    std::vector<control::Seat> seats{{0}, {0}, {1}, {1}};
    table.seat(seats);
    std::string names;
    for (const control::Seat& seat : seats) {
      names += table.entries().at(number(seat.host)).name;
    }
    return names;
  };
  EXPECT_EQ(places("-host a first : -host b"), "aabb");
  EXPECT_EQ(places("-H a,b first : -host c"), "abcc");
  EXPECT_EQ(places("-H a:3,b first :"), "aaab");
  EXPECT_EQ(places("-H a:2,b:2 first : -H a:2,b:2"), "aabb");
}

TEST(HostTable, AVariableNamesTheHostFileUnlessAFlagDoes) {
  const std::string file = testing::TempDir() + "ductile-hosts-" + std::to_string(::getpid());
  std::ofstream(file) << "a:2\nb\n";
  EXPECT_EQ(places_in(table_for("", {{"HYDRA_HOST_FILE", file}})), "aab");
  EXPECT_EQ(places_in(table_for("-H c", {{"HYDRA_HOST_FILE", file}})), "c");
  std::ofstream(file) << "rank 1=+n0 slot=0\nrank 0=c slot=1:0-1\nrank 2=c slot=*\n";
  EXPECT_EQ(places_in(table_for("-H a,b --map-by rankfile:file=" + file)), "cac");
  expect_usage_error([&] { places_in(table_for("-rf " + file), 4); }, "places only 3");
  std::remove(file.c_str());
}

TEST(HostTable, RanksCanBeDealtToTheHostsInTurn) {
  EXPECT_EQ(places_in(table_for("--map-by node -H a:3,b,c:2"), 8), "abcacaab");
  EXPECT_EQ(places_in(table_for("--map-by node -H a,a,b,b")), "abab");
  EXPECT_EQ(places_in(table_for("--map-by node -ppn 2 -H a,a,b")), "abab");
}

TEST(HostTable, ThisHostRunsNothingUnlessItIsNamed) {
  EXPECT_FALSE(table_for("-H a,b").describe().front().is_usable());
  EXPECT_TRUE(table_for("-H a,127.0.0.1").describe().front().is_usable());
}

TEST(HostTable, NoHostHasMoreSlotsThanAJobHasRanks) {
  const HostTable table = table_for("-H a:100000,a:100000");
  EXPECT_GT(table.count_slots(), max_ranks);
  EXPECT_EQ(table.describe().at(1).slots, max_ranks);
}

TEST(HostTable, AHostThatIsAddedAgainKeepsWhatIsNotRestated) {
  std::vector<HostEntry> entries = table_for("-H a:2,a:3").entries();
  add_host_entry({.name = "a", .user = "me", .port = "2222"}, entries);
  EXPECT_EQ(entries.at(1).slots, 5U);
  EXPECT_EQ(add_host_entry({.name = "a", .slots = 1}, entries), HostId{1});
  EXPECT_EQ(entries.at(1).slots, 1U);
  EXPECT_EQ(entries.at(1).user + ':' + entries.at(1).port, "me:2222");
}

TEST(HostTable, AnAllocationGivesTheHostsAndTheirSlots) {
  const HostTable table = table_for("", in_allocation());
  EXPECT_EQ(places_in(table), "..node2node2node3");
  EXPECT_FALSE(table.describe().at(0).is_rented);
  EXPECT_TRUE(table.describe().at(1).is_rented);
}

TEST(HostTable, HostsThatAreNamedInAnAllocationAreStillItsNodes) {
  expect_complaint([] { table_for("-H node3,outside", in_allocation()); }, "outside is not in Slurm's");
  const HostTable table = table_for("--launcher ssh -H node3:2,outside", in_allocation());
  EXPECT_EQ(places_in(table), "node3node3outside");
  EXPECT_EQ(table.entries().at(1).slurm_job, "77");
  EXPECT_EQ(table.entries().at(2).slurm_job, "");
}

}  // namespace
}  // namespace ductile::launcher
