#include <gtest/gtest.h>
#include <sys/resource.h>

namespace ductile::collective {
namespace {

/// All ranks of a test share this process, and their sockets are more than a login's usual 1,024.
class DescriptorLimit : public testing::Environment {
  void SetUp() override {
    rlimit limit{};
    ASSERT_EQ(::getrlimit(RLIMIT_NOFILE, &limit), 0);
    limit.rlim_cur = limit.rlim_max;
    ASSERT_EQ(::setrlimit(RLIMIT_NOFILE, &limit), 0);
  }
};

[[maybe_unused]] const testing::Environment* const descriptor_limit =
    testing::AddGlobalTestEnvironment(new DescriptorLimit);

}  // namespace
}  // namespace ductile::collective
