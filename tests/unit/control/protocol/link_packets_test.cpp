#include "control/protocol/link_packets.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>

#include "os/shared_memory.hpp"

namespace ductile::control {
namespace {

TEST(LinkPackets, AnOutsizeMessageKeepsItsArena) {
  constexpr Bytes arena_size = 4096;
  std::array<int, 2> ends{};
  ASSERT_EQ(::socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
  const os::Descriptor agent(ends[0]);
  const os::Descriptor rank(ends[1]);
  const os::Descriptor arena = os::create_memory_file("test-arena");
  os::grow_memory_file(arena, arena_size);
  RollBack order;
  for (std::uint32_t run = 0; run < 10'000; ++run) {
    order.world.members.append(ProcessId{2 * run});
  }
  const os::Packet packet = pack(ToRank{order});
  ASSERT_TRUE(packet.enclosed);
  os::send_packet(agent, packet.bytes, &packet.enclosed);
  os::send_packet(agent, packet.bytes, &arena);
  os::send_packet(agent, pack(ToRank{Poll{}}).bytes);

  const Delivery delivery = receive_from_agent(rank).value();
  EXPECT_EQ(std::get<RollBack>(delivery.message).world.members, order.world.members);
  EXPECT_EQ(os::size_of_file(delivery.enclosed), arena_size);
  EXPECT_TRUE(std::holds_alternative<Poll>(receive_from_agent(rank).value().message));
}

}  // namespace
}  // namespace ductile::control
