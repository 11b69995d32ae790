#include "launcher/agent/packed_message.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

#include "control/protocol/link_packets.hpp"
#include "os/shared_memory.hpp"

namespace ductile::launcher {
namespace {

/// Sends a rollback with its arena twice, and reads both as a rank does.
void expect_delivery_of_rollback(std::uint32_t members, bool is_outsize) {
  constexpr Bytes arena_size = 4096;
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, ends.data()), 0);
  EventLoop loop;
  PacketChannel agent(loop, os::Descriptor(ends[0]), [] {});
  const os::Descriptor rank(ends[1]);
  os::Descriptor arena = os::create_memory_file("test-arena");
  os::grow_memory_file(arena, arena_size);
  control::RollBack order;
  for (std::uint32_t index = 0; index < members; ++index) {
    order.world.members.append(ProcessId{2 * index});
  }
  ASSERT_EQ(static_cast<bool>(control::pack(control::ToRank{order}).enclosed), is_outsize);

  const PackedMessage packed(order, PacketChannel::share(std::move(arena)));
  for (int copy = 0; copy < 2; ++copy) {
    packed.send(agent);
    const control::Delivery delivery = control::receive_from_agent(rank).value();
    EXPECT_EQ(std::get<control::RollBack>(delivery.message).world.members, order.world.members);
    EXPECT_EQ(os::size_of_file(delivery.enclosed), arena_size);
    EXPECT_FALSE(control::receive_from_agent(rank));
  }
}

TEST(PackedMessage, AShortMessageBringsItsArena) {
  expect_delivery_of_rollback(3, false);
}

TEST(PackedMessage, AnOutsizeMessageBringsItsArena) {
  expect_delivery_of_rollback(10'000, true);
}

}  // namespace
}  // namespace ductile::launcher
