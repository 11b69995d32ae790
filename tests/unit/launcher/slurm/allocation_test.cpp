#include "launcher/slurm/allocation.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "launcher/complaint.hpp"
#include "launcher/variables.hpp"

namespace ductile::launcher {
namespace {

std::string summary_of(const std::vector<HostEntry>& nodes) {
  std::string summary;
  for (const HostEntry& node : nodes) {
    summary += fmt::format("{}:{}/{} ", node.name, node.slots.value_or(0), node.slurm_processors);
  }
  return summary;
}

TEST(Slurm, NodeLists) {
  EXPECT_EQ(expand_node_list(""), Words());
  EXPECT_EQ(expand_node_list("gpu-a.example"), Words{"gpu-a.example"});
  EXPECT_EQ(expand_node_list("n[01-03,7],gpu"), (Words{"n01", "n02", "n03", "n7", "gpu"}));
  EXPECT_EQ(expand_node_list("n[9-10],m[099-100]"), (Words{"n9", "n10", "m099", "m100"}));
  EXPECT_EQ(expand_node_list("r[0-1]-n[1,3]-ib"), (Words{"r0-n1-ib", "r0-n3-ib", "r1-n1-ib", "r1-n3-ib"}));
  EXPECT_EQ(expand_node_list("nid[000001-010000]").at(9999), "nid010000");
}

TEST(Slurm, ABadNodeListIsRefusedQuickly) {
  for (const char* list : {"n[1-3", "n]1[", "n[a-c]", "n[1-]", "n[-1]", "n[3-1]", "n[]", "n[0-4294967295]",
                           "n[0-9999]m[0-9999]", "n[0-4294967295]m[]"}) {
    SCOPED_TRACE(list);
    expect_complaint([&] { expand_node_list(list); }, "in Slurm's description");
  }
}

TEST(Slurm, Counts) {
  using Counts = std::vector<std::uint32_t>;
  EXPECT_EQ(expand_counts(""), Counts());
  EXPECT_EQ(expand_counts("128"), Counts{128});
  EXPECT_EQ(expand_counts("2(x3),1,36(x2)"), (Counts{2, 2, 2, 1, 36, 36}));
  for (const char* counts : {"two", "2(xa)", "-1", "()", "1(x4294967295)"}) {
    expect_complaint([&] { expand_counts(counts); }, counts);
  }
}

TEST(Slurm, ANodesSlotsAreItsTasksOrElseItsProcessors) {
  EXPECT_EQ(summary_of(nodes_of_allocation("7", "n[1-3]", "2(x2),1", "8,4(x2)")), "n1:2/8 n2:2/4 n3:1/4 ");
  EXPECT_EQ(summary_of(nodes_of_allocation("7", "n[1-2]", "", "8,4")), "n1:8/8 n2:4/4 ");
}

TEST(Slurm, TheOwnAllocationComesFromTheVariables) {
  const auto nodes_with = [](const Environment& variables) {
    const OnlyVariables scope(variables);
    return summary_of(nodes_of_own_allocation());
  };
  EXPECT_EQ(nodes_with({}), "");
  EXPECT_EQ(nodes_with({{"SLURM_JOB_NODELIST", "a,b"},
                        {"SLURM_TASKS_PER_NODE", "3(x2)"},
                        {"SLURM_JOB_CPUS_PER_NODE", "6(x2)"}}),
            "a:3/6 b:3/6 ");
}

TEST(Allocation, GpusAreCountedForEachNode) {
  const std::string details =
      "   NumNodes=4 NumCPUs=8\n"
      "   JOB_GRES=gpu:7\n"
      "     Nodes=n[1-2] CPU_IDs=0-1 Mem=0 GRES=gpu:a100:2(IDX:0,3),nic:1(IDX:0)\n"
      "     Nodes=n3 CPU_IDs=0 Mem=0 GRES=gpu:a:1(IDX:0),gpu:b:2(IDX:1-2)\n"
      "     Nodes=n4 CPU_IDs=0 Mem=0 GRES=\n";
  EXPECT_EQ(count_gpus_of_nodes(details),
            (std::map<std::string, std::uint32_t>{{"n1", 2}, {"n2", 2}, {"n3", 3}}));
}

TEST(Allocation, SrunNamesTheNodesOfTasksThatHaveFailed) {
  EXPECT_EQ(find_nodes_of_failed_tasks("srun: error: Unable to reach: n9\n"
                                       "srun: error: n[2-3]: tasks 0-1: Exited with exit code 2\n"
                                       "srun: error: n4: task 2: Killed\n"
                                       "srun: error: n[5"),
            (std::set<std::string>{"n2", "n3", "n4"}));
}

}  // namespace
}  // namespace ductile::launcher
