#include "launcher/cluster/start_command.hpp"

#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "launcher/slurm/job_step.hpp"
#include "launcher/variables.hpp"

namespace ductile::launcher {
namespace {

std::string output_of_shell(const std::string& command) {
  FILE* shell = ::popen(command.c_str(), "r");
  std::string output(256, '\0');
  output.resize(std::fread(output.data(), 1, output.size(), shell));
  ::pclose(shell);
  return output;
}

TEST(StartCommand, TheRemoteShellFindsTheProgramWhateverItsPathHolds) {
  const std::filesystem::path folder = fmt::format("{}ductile-start-{}", testing::TempDir(), ::getpid());
  std::filesystem::create_directory(folder);
  for (const char* name : {"a b", "it's", "''", "\"$HOME\"", "`id`$(id)", "a;b&c|d>e", "*?[a]{b,c}~", "a\\",
                           "\\'", "a\nb\tc", "#!", "é\xff"}) {
    std::filesystem::create_symlink("/bin/echo", folder / name);
    const Words words = ssh_command({.name = "far"}, {}, folder / name);
    EXPECT_EQ(output_of_shell(words.back()), "agent\n") << words.back();
  }
  std::filesystem::remove_all(folder);
}

TEST(StartCommand, SshGetsTheUserAndThePortAndAsksNothing) {
  const HostEntry host{.name = "far", .user = "me", .port = "2222"};
  const Words words = ssh_command(host, {}, "/bin/ductile");
  EXPECT_EQ(words.front(), "ssh");
  EXPECT_EQ(std::ranges::count(words, "BatchMode=yes"), 1);
  EXPECT_EQ(ssh_command(host, {.starter = "my ssh"}, "/bin/ductile"),
            (Words{"my ssh", "-l", "me", "-p", "2222", "far", "exec '/bin/ductile' agent"}));
}

TEST(StartCommand, ANodeOfAnAllocationGetsSrunWithoutTheShapeOfTheLaunchersOwnStep) {
  const OnlyVariables scope(
      {{"SLURM_NTASKS", "64"}, {"SRUN_CPUS_PER_TASK", "2"}, {"SLURM_CONF", "c"}, {"A", "b"}});
  const HostEntry node{.name = "n7", .slurm_job = "77"};
  EXPECT_TRUE(is_started_by_srun(node, {}));
  EXPECT_FALSE(is_started_by_srun(node, {.prefers_ssh = true}));
  EXPECT_EQ(environment_for_slurm(), (Environment{{"SLURM_CONF", "c"}, {"A", "b"}}));
}

}  // namespace
}  // namespace ductile::launcher
