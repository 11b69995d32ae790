#include "os/local_socket.hpp"

#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <thread>

#include "os/shared_memory.hpp"

namespace ductile::os {
namespace {

class LocalSocket : public testing::Test {
 protected:
  std::string name = "ductile-test/" + std::to_string(::getpid());
  Descriptor listener = listen_locally(name, SocketKind::packets);
  Descriptor client = connect_locally(name, SocketKind::packets);
  Descriptor server = accept_locally(listener);
  std::vector<std::byte> bytes{std::byte{1}, std::byte{2}};
  Packet packet;
};

TEST_F(LocalSocket, ANameCanBeTakenOnce) {
  EXPECT_FALSE(listen_locally(name, SocketKind::packets));
  EXPECT_FALSE(connect_locally(name + "/nobody", SocketKind::packets));
}

TEST_F(LocalSocket, ANameIsFreeAgainThoughAConnectionToItLasts) {
  listener = {};
  EXPECT_TRUE(list_local_names(name, SocketKind::packets).empty());
  EXPECT_TRUE(listen_locally(name, SocketKind::packets));
}

TEST_F(LocalSocket, AFullQueueIsWaitedForUntilTheDeadline) {
  ASSERT_EQ(::listen(listener.get(), 0), 0);
  const Descriptor waiting = connect_locally(name, SocketKind::packets);
  EXPECT_FALSE(connect_locally_by(now(), name, SocketKind::packets).has_value());
  EXPECT_TRUE(accept_locally(listener));
  EXPECT_TRUE(connect_locally_by(now(), name, SocketKind::packets).value_or(Descriptor()));
}

/// Another user holds the name, and its queue is full.
class NameOfAnotherUser : public testing::Test {
 protected:
  void SetUp() override {
    constexpr uid_t other_user = 61002;
    if (::geteuid() != 0 || ::seteuid(other_user) != 0) {
      GTEST_SKIP() << "it takes root to be two users";
    }
    theirs = listen_locally(name, SocketKind::packets);
    ::listen(theirs.get(), 0);
    waiting = connect_locally(name, SocketKind::packets);
    ASSERT_EQ(::seteuid(0), 0);
    ASSERT_TRUE(waiting);
  }

  std::string prefix = "ductile-test/" + std::to_string(::getpid()) + "/";
  std::string name = prefix + "wanted";
  Descriptor theirs;
  Descriptor waiting;
};

TEST_F(NameOfAnotherUser, IsNeitherListedNorWaitedFor) {
  EXPECT_TRUE(list_local_names(prefix, SocketKind::packets).empty());
  EXPECT_FALSE(connect_locally(name, SocketKind::packets));
}

TEST_F(NameOfAnotherUser, CanBeTakenOnceAndStaysTakenWhenTheyLeave) {
  const Descriptor listener = listen_locally(name, SocketKind::packets);
  ASSERT_TRUE(listener);
  for (int round = 0; round < 2; ++round) {
    EXPECT_FALSE(claim_local_name(name, SocketKind::packets));
    EXPECT_EQ(list_local_names(prefix, SocketKind::packets), std::vector<std::string>{"wanted"});
    EXPECT_TRUE(connect_locally(name, SocketKind::packets));
    EXPECT_TRUE(accept_locally(listener));
    theirs = {};
  }
}

TEST_F(NameOfAnotherUser, GoesToExactlyOneOfManyWhoClaimItAtOnce) {
  for (int round = 0; round < 20; ++round) {
    std::array<Descriptor, 4> claims;
    std::vector<std::jthread> threads;
    threads.reserve(claims.size());
    for (Descriptor& claim : claims) {
      threads.emplace_back([&] { claim = claim_local_name(name, SocketKind::packets); });
    }
    threads.clear();
    EXPECT_EQ(std::ranges::count_if(claims, [](const Descriptor& claim) { return static_cast<bool>(claim); }),
              1);
  }
}

TEST_F(LocalSocket, APacketCarriesADescriptor) {
  const Descriptor file = create_memory_file("test");
  grow_memory_file(file, page_size());
  *Mapping(file, 0, page_size()).data() = std::byte{42};

  ASSERT_EQ(send_packet(client, bytes, &file), IoStatus::done);
  ASSERT_EQ(receive_packet(server, packet), IoStatus::done);
  EXPECT_EQ(packet.bytes, bytes);
  EXPECT_EQ(*Mapping(packet.enclosed, 0, page_size()).data(), std::byte{42});
  EXPECT_EQ(receive_packet(server, packet), IoStatus::would_block);
}

TEST_F(LocalSocket, LastWordsArriveFromAPeerThatLeftMailUnread) {
  send_packet(server, bytes);
  send_packet(client, bytes);
  client = {};
  EXPECT_EQ(receive_packet(server, packet), IoStatus::done);
  EXPECT_EQ(receive_packet(server, packet), IoStatus::closed);
}

}  // namespace
}  // namespace ductile::os
