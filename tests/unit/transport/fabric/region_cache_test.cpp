#include "transport/fabric/region_cache.hpp"

#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>

#include "os/shared_memory.hpp"
#include "transport/remote/networks.hpp"

namespace ductile::transport::fabric {
namespace {

constexpr Bytes size = 256 * kibibyte;

std::byte* map(void* place = nullptr, int file = -1) {
  const int flags =
      (file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED) | (place != nullptr ? MAP_FIXED : 0);
  return static_cast<std::byte*>(::mmap(place, size, PROT_READ | PROT_WRITE, flags, file, 0));
}

class RegionCacheTest : public testing::Test {
 protected:
  void SetUp() override {
    if (!watch) {
      GTEST_SKIP() << "this kernel has no userfaultfd for it";
    }
  }

  std::shared_ptr<const Region> find(std::byte* memory, Bytes length = size) {
    return cache.find_or_register({memory, length}, nullptr);
  }

  std::unique_ptr<MappingWatch> watch = MappingWatch::try_start();
  Domain domain{test_library(), *list_offers(test_library(), FastNetwork::Kind::connected).at(0).info};
  RegionCache cache{domain, FI_REMOTE_READ, watch.get()};
};

TEST_F(RegionCacheTest, KeepsARegistrationWhileItsPagesStay) {
  std::byte* memory = map();
  const auto region = find(memory);
  ::munmap(map(), size);
  EXPECT_EQ(find(memory), region);
  EXPECT_EQ(find(memory + 100, size / 2), region);
}

TEST_F(RegionCacheTest, DropsItHoweverAnyPageIsReplaced) {
  const std::vector<std::function<void(std::byte*)>> changes{
      [](std::byte* memory) { ::munmap(memory, size), map(memory); },
      [](std::byte* memory) { ::syscall(SYS_munmap, memory, size), map(memory); },
      [](std::byte* memory) { map(memory); },
      [](std::byte* memory) { ::madvise(memory + size / 2, os::page_size(), MADV_DONTNEED); },
      [](std::byte* memory) { ::madvise(memory, size, MADV_FREE); },
      [](std::byte* memory) { ::mremap(map(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, memory); },
      [](std::byte* memory) {
        constexpr int do_not_unmap = 4;
        ::mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED | do_not_unmap, map());
      },
      [](std::byte* memory) { std::thread([&] { map(memory); }).join(); },
      [](std::byte* memory) {
        const int segment = ::shmget(IPC_PRIVATE, os::page_size(), 0600);
        ::shmat(segment, memory + size / 2, SHM_REMAP);
        ::shmctl(segment, IPC_RMID, nullptr);
      },
      [](std::byte* memory) {
        for (int others = 0; others < 1000; ++others) {
          ::madvise(memory + (others == 0 ? 0 : size / 2), os::page_size(), MADV_DONTNEED);
        }
      }};
  for (const auto& change : changes) {
    std::byte* memory = map();
    const auto region = find(memory, &change == &changes.back() ? size / 2 : size);
    change(memory);
    EXPECT_NE(find(memory, &change == &changes.back() ? size / 2 : size), region) << &change - changes.data();
    ::munmap(memory, size);
  }
}

TEST_F(RegionCacheTest, KeepsNoneForAFileWhosePagesCanGoUnannounced) {
  const os::Descriptor file = os::create_memory_file("of-the-program");
  os::grow_memory_file(file, size);
  std::byte* memory = map(nullptr, file.get());
  const auto region = find(memory);
  EXPECT_NE(find(memory), region);
}

TEST_F(RegionCacheTest, UnpinsWhatIsFreedAndLeavesTheMappingWhole) {
  std::byte* memory = map();
  const std::weak_ptr region = find(memory + size / 4, size / 2);
  ASSERT_FALSE(region.expired());
  EXPECT_NE(::mremap(memory, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, map()), MAP_FAILED);
  find(map());
  EXPECT_TRUE(region.expired());
}

TEST_F(RegionCacheTest, AChildThatOutlivesTheWatchHoldsUpNoUnmapping) {
  std::byte* memory = map();
  find(memory);
  std::array<int, 2> pipe{};
  ASSERT_EQ(::pipe(pipe.data()), 0);
  const pid_t child = ::fork();
  if (char letter = 0; child == 0) {
    ::_exit(static_cast<int>(::read(pipe[0], &letter, 1)));
  }
  watch.reset();
  EXPECT_EQ(::munmap(memory, size), 0);
  EXPECT_EQ(::write(pipe[1], "x", 1), 1);
  ::waitpid(child, nullptr, 0);
  std::ranges::for_each(pipe, ::close);
}

}  // namespace
}  // namespace ductile::transport::fabric
