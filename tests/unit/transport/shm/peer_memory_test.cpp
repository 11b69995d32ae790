#include "transport/shm/peer_memory.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "transport/shm/shared_heap.hpp"

namespace ductile::transport::shm {
namespace {

constexpr Bytes size = 256 * kibibyte;
constexpr std::byte one{1};

class PeerMemoryTest : public testing::Test {
 protected:
  static std::span<std::byte> allocate() {
    return {static_cast<std::byte*>(SharedHeap::instance().try_allocate(size, 64)), size};
  }

  MemoryCard card{};
  OwnMemory own{card};
  PeerMemory peer{card, false};
  std::vector<std::byte> ones = std::vector(size, one);
};

TEST_F(PeerMemoryTest, NothingIsCopiedIfThePidIsAnotherProcesss) {
  std::vector<std::byte> target(size);
  const RemoteBuffer exposed = own.expose(target);
  ASSERT_TRUE(peer.can_reach(exposed, size));
  // Another process has the buffer's address, but not the guard page.
  const std::uintptr_t guard_page = std::exchange(card.guard_page, os::page_size());
  EXPECT_FALSE(peer.try_write(ones, exposed));
  EXPECT_EQ(std::ranges::count(target, one), 0);
  card.guard_page = guard_page;
  EXPECT_TRUE(peer.try_write(ones, exposed));
  EXPECT_TRUE(target == ones);
}

TEST_F(PeerMemoryTest, TheHeapIsReachedByLoadsAndStores) {
  const std::span first = allocate();
  const std::span second = allocate();
  const RemoteBuffer exposed = own.expose(second.subspan(8));
  card.guard_page = os::page_size();
  std::ranges::fill(second, std::byte{0});
  ASSERT_TRUE(peer.try_write(std::span(ones).first(size - 16), exposed + 8));
  EXPECT_EQ(std::ranges::find(second, one) - second.begin(), 16);
  EXPECT_EQ(second.back(), one);
  EXPECT_FALSE(own.expose({first.data() + 1, size}).is_in_heap());
  EXPECT_TRUE(SharedHeap::instance().try_free(first.data()) &&
              SharedHeap::instance().try_free(second.data()));
  EXPECT_FALSE(SharedHeap::instance().try_free(first.data()));
}

TEST_F(PeerMemoryTest, WhatIsMappedOverABlockIsSentAndOutlivesIt) {
  for (const auto& [offset, length] :
       {std::pair{Bytes{0}, size}, {size / 2, os::page_size()}, {size / 2, size / 2}}) {
    const std::span block = allocate();
    std::ranges::fill(block, std::byte{0});
    ASSERT_TRUE(own.expose(block).is_in_heap());
    const os::Descriptor file = os::create_memory_file("other");
    ASSERT_EQ(::write(file.get(), ones.data(), size), size);
    ASSERT_EQ(::mmap(&block[offset], length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file.get(), 0),
              &block[offset]);
    std::vector<std::byte> received(size);
    ASSERT_TRUE(peer.try_read(own.expose(block), received));
    EXPECT_EQ(std::ranges::count(received, one), length);

    const pid_t child = ::fork();
    if (child == 0) {
      ::_exit(std::ranges::equal(block, received) ? 0 : 1);
    }
    int status = -1;
    ::waitpid(child, &status, 0);
    EXPECT_EQ(status, 0);

    ASSERT_TRUE(SharedHeap::instance().try_free(block.data()));
    const std::span next = allocate();
    std::ranges::fill(next, std::byte{2});
    SharedHeap::instance().try_free(next.data());
    ASSERT_EQ(::pread(file.get(), received.data(), size, 0), size);
    EXPECT_TRUE(received == ones);
  }
}

TEST(SharedHeap, AForkedChildGetsProtectedPagesToo) {
  auto* block = static_cast<char*>(SharedHeap::instance().try_allocate(mebibyte, os::page_size()));
  block[0] = block[mebibyte - 1] = 7;
  ::mprotect(block, os::page_size(), PROT_NONE);
  const pid_t child = ::fork();
  if (child == 0) {
    ::mprotect(block, os::page_size(), PROT_READ);
    ::_exit(block[0] + block[mebibyte - 1]);
  }
  int status = 0;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, W_EXITCODE(14, 0));
  SharedHeap::instance().try_free(block);
}

TEST(SharedHeap, ItLeavesAllButTheFirstThousandBlocksToMalloc) {
  std::vector<void*> blocks;
  while (void* block = SharedHeap::instance().try_allocate(os::page_size(), os::page_size())) {
    blocks.push_back(block);
    ASSERT_LE(blocks.size(), 1024);
  }
  for (void* block : blocks) {
    EXPECT_TRUE(SharedHeap::instance().try_free(block));
  }
}

TEST_F(PeerMemoryTest, AForkedChildAndItsParentHaveHeapsOfTheirOwn) {
  const std::span block = allocate();
  std::ranges::fill(block, one);
  std::array<int, 2> parent_has_written{};
  ASSERT_EQ(::pipe(parent_has_written.data()), 0);
  const pid_t child = ::fork();
  if (child == 0) {
    const bool is_unchanged = ::read(parent_has_written[0], block.data(), 1) == 1 && block.back() == one;
    block[1] = std::byte{7};
    ::_exit(is_unchanged && SharedHeap::instance().try_free(block.data()) ? 0 : 1);
  }
  block.back() = std::byte{9};
  ASSERT_EQ(::write(parent_has_written[1], "", 1), 1);
  int status = -1;
  ::waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_EQ(std::ranges::count(block, one), size - 1);
  SharedHeap::instance().try_free(block.data());
  std::ranges::for_each(parent_has_written, ::close);
}

}  // namespace
}  // namespace ductile::transport::shm
