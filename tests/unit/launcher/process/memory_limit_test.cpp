#include "launcher/process/memory_limit.hpp"

#include <gtest/gtest.h>

namespace ductile::launcher {
namespace {

TEST(MemoryLimit, TheLowestAboveTheProcessCountsInEitherVersion) {
  const std::filesystem::path root = fmt::format("{}ductile-groups-{}", testing::TempDir(), ::getpid());
  for (const auto& [path, text] : {std::pair("slurm/job_7/memory.max", "3000\n"),
                                   {"slurm/job_7/step_0/memory.max", "5000\n"},
                                   {"slurm/job_7/step_0/task_0/memory.max", "max\n"},
                                   {"slurm/job_8/memory.max", "1\n"},
                                   {"memory/job_7/memory.limit_in_bytes", "4000\n"},
                                   {"memory/job_7/task_0/memory.limit_in_bytes", "9223372036854771712\n"}}) {
    std::filesystem::create_directories((root / path).parent_path());
    write_file(root / path, text);
  }
  EXPECT_EQ(find_memory_limit("0::/slurm/job_7/step_0/task_0\n", root), 3000);
  EXPECT_EQ(find_memory_limit("5:cpu:/slurm/job_8\n4:memory:/job_7/task_0\n0::/\n", root), 4000);
  EXPECT_EQ(find_memory_limit("0::/\n", root), std::numeric_limits<Bytes>::max());
  std::filesystem::remove_all(root);
}

TEST(MemoryLimit, SwapCountsOnlyAsFarAsTheGroupsMayUseIt) {
  const std::filesystem::path root = fmt::format("{}ductile-swap-{}", testing::TempDir(), ::getpid());
  for (const auto& [path, text] : {std::pair("job/memory.max", "3000\n"),
                                   {"job/memory.swap.max", "500\n"},
                                   {"job/memory.swap.current", "100\n"},
                                   {"free/memory.max", "3000\n"},
                                   {"free/memory.swap.max", "max\n"},
                                   {"memory/job/memory.limit_in_bytes", "4000\n"},
                                   {"memory/job/memory.memsw.limit_in_bytes", "4000\n"}}) {
    std::filesystem::create_directories((root / path).parent_path());
    write_file(root / path, text);
  }
  EXPECT_EQ(find_swap_headroom("0::/job\n", root), 400);
  EXPECT_EQ(find_swap_headroom("0::/free\n", root), std::numeric_limits<Bytes>::max());
  EXPECT_EQ(find_swap_headroom("4:memory:/job\n", root), 0);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace ductile::launcher
