// What a port does about connections and data that it has not asked for. The test makes them all itself, at
// its own ports on the loopback interface.

#include <gtest/gtest.h>
#include <sys/socket.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "transport/fabric/two_hosts.hpp"

namespace ductile::transport::fabric {
namespace {

/// Has the first party invite the second, and keeps the card from it.
Invitation intercept_invitation(TwoHosts& hosts) {
  hosts.carries_invitations = false;
  EXPECT_FALSE(hosts.sender(hosts.first).reserve(0));
  return read_record<Invitation>(std::as_bytes(std::span(hosts.invitations.at(0).bytes)))
      .value_or(Invitation{});
}

std::ptrdiff_t count_entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

os::Descriptor call(const sockaddr_in& listener, std::span<const std::uint8_t> words) {
  os::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&listener), sizeof listener), 0);
  EXPECT_EQ(::send(socket.get(), words.data(), words.size(), MSG_NOSIGNAL), std::ssize(words));
  return socket;
}

/// Stands in the second party's place, and sends whatever it is told.
struct Impostor {
  Impostor(TwoHosts& hosts, const Invitation& invitation)
      : domain(hosts.provider), connection(domain, hosts.first.address) {
    connection.connect(invitation, hosts.second.address);
    EXPECT_TRUE(hosts.run_until([&] {
      domain.read_events([](fi_info&, std::span<const std::byte>) { return false; });
      return connection.is_authenticated() || !connection.failure().empty();
    }));
  }

  Domain domain;
  WorkRequest work;
  Connection connection;
};

TEST(FabricStrangers, AWrongKeyIsRejectedAndTheRightOneWorksOnce) {
  TwoHosts hosts;
  const Invitation invitation = intercept_invitation(hosts);
  Invitation forged = invitation;
  forged.connector_key.words[1] ^= 1;
  EXPECT_FALSE(Impostor(hosts, forged).connection.is_authenticated());
  hosts.carries_invitations = true;
  EXPECT_TRUE(hosts.pass_frame(hosts.first));
  EXPECT_FALSE(Impostor(hosts, invitation).connection.is_authenticated());
  EXPECT_TRUE(hosts.pass_frame(hosts.second));
}

TEST(FabricStrangers, AListenerWithoutTheOtherKeyIsNotBelieved) {
  TwoHosts hosts;
  Invitation invitation = intercept_invitation(hosts);
  invitation.listener_key.words[0] ^= 1;
  EXPECT_EQ(Impostor(hosts, invitation).connection.failure(), "a stranger answered at its address");
}

TEST(FabricStrangers, ACardOfAnotherBuildIsRefused) {
  TwoHosts hosts;
  intercept_invitation(hosts);
  hosts.invitations.at(0).bytes.at(15) ^= 1;
  EXPECT_THROW(hosts.carry_invitations(), Error);
}

TEST(FabricStrangers, GarbageAndHalfOpenSocketsDisturbNothingAndLeaveNothing) {
  loopback(Provider::Registration::if_required);
  const auto descriptors = count_entries("/proc/self/fd");
  const auto threads = count_entries("/proc/self/task");
  {
    std::vector<os::Descriptor> callers;
    TwoHosts hosts;
    const sockaddr_in listener = intercept_invitation(hosts).listener;
    std::mt19937 random(3);
    for (const Bytes size : {0, 0, 1, 5, 23, 24, 31, 32, 33, 100, 5000}) {
      std::vector<std::uint8_t> words(size);
      std::ranges::generate(words, std::ref(random));
      callers.push_back(call(listener, words));
      call(listener, words);
      hosts.turn();
    }
    // The header of tcp's own request, which promises 24 bytes more.
    callers.push_back(call(listener, std::array<std::uint8_t, 32>{3, 0, 0, 24}));
    hosts.carries_invitations = true;
    EXPECT_TRUE(hosts.pass_frame(hosts.first) && hosts.pass_frame(hosts.second));
    EXPECT_TRUE(hosts.run_until([&] { return hosts.first.channels->try_prepare_to_sleep(); }));
  }
  EXPECT_EQ(count_entries("/proc/self/fd"), descriptors);
  EXPECT_EQ(count_entries("/proc/self/task"), threads);
}

TEST(FabricStrangers, ManySilentCallersDoNotUseUpTheDescriptors) {
  constexpr int callers = 400;
  TwoHosts hosts;
  const sockaddr_in listener = intercept_invitation(hosts).listener;
  const auto before = count_entries("/proc/self/fd");
  std::vector<os::Descriptor> sockets;
  for (int caller = 0; caller < callers; ++caller) {
    sockets.push_back(call(listener, {}));
    hosts.turn();
  }
  hosts.carries_invitations = true;
  EXPECT_TRUE(hosts.pass_frame(hosts.first) && hosts.pass_frame(hosts.second));
  EXPECT_TRUE(hosts.run_until([&] { return count_entries("/proc/self/fd") < before + callers + 128; }));
}

TEST(FabricStrangers, AMalformedOrOversizedMessageEndsOnlyItsConnection) {
  for (const Bytes size : {Bytes{5}, sizeof(BatchHeader), batch_size + 1}) {
    TwoHosts hosts(Provider::Registration::if_required, 0);
    const std::vector<std::byte> message(size, std::byte{0xff});
    Impostor impostor(hosts, intercept_invitation(hosts));
    ASSERT_TRUE(hosts.run_until([&] { return hosts.sender(hosts.first).write({}, {}).has_value(); }));
    ASSERT_TRUE(impostor.connection.try_send(impostor.work, message));
    EXPECT_TRUE(hosts.run_until([&] {
      impostor.domain.read_completions();
      return !hosts.severed.empty();
    }));
    EXPECT_TRUE(hosts.first.received.empty());
  }
}

}  // namespace
}  // namespace ductile::transport::fabric
