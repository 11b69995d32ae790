#include "transport/shm/pool.hpp"

#include <gtest/gtest.h>

#include "transport/shm/ring_allocator.hpp"

namespace ductile::transport::shm {
namespace {

class PoolTest : public testing::Test {
 protected:
  RingWriter add_ring() { return RingWriter(*reinterpret_cast<Ring*>(arena.at(rings.add_ring()))); }

  static void publish(RingWriter& ring) {
    ASSERT_NE(ring.claim(1), nullptr);
    ring.publish(1);
  }

  /// Lends every free page to a reader that reads nothing.
  std::vector<std::span<std::byte>> fill(RingWriter& ring) {
    std::vector<std::span<std::byte>> chunks;
    while (!chunks.emplace_back(pool.find(ring, Pool::largest_chunk).chunk).empty()) {
      publish(ring);
      pool.lend(chunks.back(), ring);
    }
    chunks.pop_back();
    return chunks;
  }

  Arena arena{os::create_memory_file("ductile-test")};
  Budget budget{256};
  RingAllocator rings{arena, budget};
  Pool pool{arena, budget};
};

TEST_F(PoolTest, ItGrowsWhenAReaderThatIsAwayHoldsAllOfIt) {
  RingWriter away = add_ring();
  const RingWriter present = add_ring();
  const auto held = fill(away);
  ASSERT_EQ(pool.size(), budget.pool_size());
  Pool::Search search = pool.find(present, 100);
  EXPECT_TRUE(search.is_worth_waiting);
  while (search.is_worth_waiting) {
    search = pool.find(present, 100);
  }
  EXPECT_EQ(search.chunk.data(), held.back().data() + held.back().size());
  EXPECT_EQ(pool.size(), 2 * budget.pool_size());
}

TEST_F(PoolTest, TheWaitEndsAlsoWhenOtherReadersOfTheSameChunksAreDone) {
  RingWriter away = add_ring();
  RingWriter done = add_ring();
  for (const std::span<std::byte> chunk : fill(away)) {
    publish(done);
    pool.lend_again(chunk, done);
  }
  done.ring().consumed = done.position();
  ASSERT_TRUE(pool.find(done, Pool::usual_chunk).is_worth_waiting);
  const os::Nanoseconds full_since = pool.full_since();
  pool.find(done, Pool::usual_chunk);
  EXPECT_EQ(pool.full_since(), full_since);
}

TEST_F(PoolTest, ASharedChunkIsFreeOnlyWhenItsLastReaderIsDone) {
  RingWriter first = add_ring();
  RingWriter second = add_ring();
  const auto chunks = fill(first);
  pool.label(chunks.front(), {7, 0});
  EXPECT_TRUE(pool.find_labelled({7, 1}).chunk.empty());
  const std::span<std::byte> again = pool.find_labelled({7, 0}).chunk;
  ASSERT_EQ(again.data(), chunks.front().data());
  publish(second);
  pool.lend_again(again, second);

  first.ring().consumed = first.position();
  EXPECT_EQ(pool.find(first, 1).chunk.data(), chunks[1].data());
  second.ring().consumed = second.position();
  const std::span<std::byte> reused = pool.find(first, 1).chunk;
  EXPECT_EQ(reused.data(), chunks.front().data());
  pool.lend(reused, first);
  EXPECT_TRUE(pool.find_labelled({7, 0}).chunk.empty());
}

}  // namespace
}  // namespace ductile::transport::shm
