// What a port does about calls and data that it has not asked for. The test makes them all itself, at its own
// ports.

#include <sys/socket.h>

#include <filesystem>
#include <random>

#include "base/error.hpp"
#include "transport/remote/hosts.hpp"

namespace ductile::transport {
namespace {

using StrangersTest = OnEachNetwork;
INSTANTIATE_TEST_SUITE_P(All, StrangersTest, testing::ValuesIn(test_networks()),
                         testing::PrintToStringParamName());

/// Has the first party invite the second, and keeps the invitation from it.
Card intercept_card(Hosts& hosts) {
  hosts.carries_notes = false;
  EXPECT_FALSE(hosts.first.to(hosts.second).reserve(0));
  return read_record<Invitation>(std::as_bytes(std::span(hosts.notes.at(0).bytes)))
      .value_or(Invitation{})
      .card;
}

std::ptrdiff_t count_entries(const char* folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

os::Descriptor call(const Card& card, std::span<const std::uint8_t> words) {
  os::Descriptor socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  EXPECT_EQ(::connect(socket.get(), reinterpret_cast<const sockaddr*>(card.address.bytes.data()),
                      sizeof(sockaddr_in)),
            0);
  EXPECT_EQ(::send(socket.get(), words.data(), words.size(), MSG_NOSIGNAL), std::ssize(words));
  return socket;
}

/// Stands in the second party's place, and sends whatever it is told.
struct Impostor final : PortOwner, ConnectionOwner {
  Impostor(Backend& backend, const Hosts& hosts, const Card& card, std::uint64_t call = 1)
      : port(backend.open_port(*this)),
        connection(port->call(*this, card.address, {hosts.second.address, card.entry, call})) {}

  /// Whether the callee has answered within a moment.
  bool is_welcome(Hosts& hosts, os::Nanoseconds moment = time_limit()) {
    const os::Nanoseconds end = os::now() + moment;
    return hosts.run_until([&] { return poll() || os::now() > end; }) && has_heard;
  }

  bool poll() {
    connection->push();
    port->poll(true);
    return has_heard || !connection->failure().empty();
  }

  void on_call(Port& /*port*/, const Greeting& /*greeting*/, Accept /*accept*/) override {}
  void on_frame(const FramePrefix& /*prefix*/, std::span<const std::byte> /*piece*/,
                bool /*is_last*/) override {
    has_heard = true;
  }
  std::byte* place_for(const FramePrefix& /*prefix*/, Bytes /*size*/) override { return nullptr; }
  void note_work() override {}

  std::unique_ptr<Port> port;
  std::unique_ptr<Connection> connection;
  bool has_heard = false;
};

TEST_P(StrangersTest, AWrongKeyIsRejectedAndTheRightOneDoesNotTakeOverAConnection) {
  constexpr os::Nanoseconds moment = 100 * os::millisecond;
  Hosts hosts(backend);
  const Card card = intercept_card(hosts);
  Card forged = card;
  forged.entry.words[1] ^= 1;
  EXPECT_FALSE(Impostor(*backend, hosts, forged).is_welcome(hosts, moment));
  hosts.carries_notes = true;
  EXPECT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  EXPECT_FALSE(Impostor(*backend, hosts, card, 2).is_welcome(hosts, moment));
  EXPECT_TRUE(hosts.pass_frame(hosts.second, hosts.first));
}

TEST_P(StrangersTest, ACalleeWithoutTheOtherKeyIsNotBelieved) {
  Hosts hosts(backend, 2, {.for_explanation = 0});
  intercept_card(hosts);
  ASSERT_TRUE(hosts.run_until([&] {
    for (Hosts::Note& note : hosts.notes) {
      if (!note.bytes.empty()) {
        note.bytes.at(offsetof(Invitation, card) + offsetof(Card, proof)) ^= 1;
      }
    }
    hosts.carry_notes();
    hosts.first.to(hosts.second).reserve(0);
    return !hosts.severed.empty();
  }));
  EXPECT_EQ(hosts.severed.front(), "a stranger answered at its address");
}

TEST_P(StrangersTest, AnInvitationOfAnotherBuildIsRefused) {
  Hosts hosts(backend);
  intercept_card(hosts);
  hosts.notes.at(0).bytes.at(15) ^= 1;
  EXPECT_THROW(hosts.carry_notes(), Error);
}

TEST_P(StrangersTest, AFrameOutOfTurnEndsOnlyItsConnection) {
  for (const int type : {0, 1, 7, 8, 9, 10, 255}) {
    Hosts hosts(backend, 2, {.for_explanation = 0});
    const Card card = intercept_card(hosts);
    Impostor impostor(*backend, hosts, card);
    ASSERT_TRUE(impostor.is_welcome(hosts));
    const auto say = [&](FrameType said, std::span<const std::byte> payload) {
      ASSERT_TRUE(hosts.run_until(
          [&] { return impostor.poll() && impostor.connection->write({.type = said}, payload); }));
    };
    say(FrameType::hello, bytes_of(card));
    ASSERT_TRUE(
        hosts.run_until([&] { return impostor.poll() && hosts.first.to(hosts.second).write({}, {}); }));
    if (type == 0) {
      say(FrameType::bye, {});
    }
    say(static_cast<FrameType>(type), {});
    EXPECT_TRUE(hosts.run_until([&] { return impostor.poll() && !hosts.severed.empty(); })) << type;
    EXPECT_EQ(hosts.first.traffic(hosts.second).received, 0);
  }
}

class TcpStrangersTest : public OnEachNetwork {};
INSTANTIATE_TEST_SUITE_P(Listeners, TcpStrangersTest,
                         testing::Values(test_networks().at(0), test_networks().at(1)),
                         testing::PrintToStringParamName());

TEST_P(TcpStrangersTest, GarbageAndHalfOpenSocketsDisturbNothingAndLeaveNothing) {
  const auto descriptors = count_entries("/proc/self/fd");
  const auto threads = count_entries("/proc/self/task");
  {
    std::vector<os::Descriptor> callers;
    Hosts hosts(backend);
    const Card card = intercept_card(hosts);
    std::mt19937 random(3);
    for (const Bytes size : {0, 0, 1, 5, 23, 24, 31, 32, 33, 100, 5000}) {
      std::vector<std::uint8_t> words(size);
      std::ranges::generate(words, std::ref(random));
      callers.push_back(call(card, words));
      call(card, words);
      hosts.turn();
    }
    // The header of a request of libfabric's tcp, which promises 24 bytes more.
    callers.push_back(call(card, std::array<std::uint8_t, 32>{3, 0, 0, 24}));
    hosts.carries_notes = true;
    EXPECT_TRUE(hosts.pass_frame(hosts.first, hosts.second) && hosts.pass_frame(hosts.second, hosts.first));
    EXPECT_TRUE(
        hosts.run_until([&] { return hosts.first.channels->try_prepare_to_sleep([](const auto&) {}); }));
  }
  EXPECT_EQ(count_entries("/proc/self/fd"), descriptors);
  EXPECT_EQ(count_entries("/proc/self/task"), threads);
}

TEST_P(TcpStrangersTest, ManySilentCallersDoNotUseUpTheDescriptors) {
  constexpr int callers = 400;
  Hosts hosts(backend);
  const Card card = intercept_card(hosts);
  const auto before = count_entries("/proc/self/fd");
  std::vector<os::Descriptor> sockets;
  for (int caller = 0; caller < callers; ++caller) {
    sockets.push_back(call(card, {}));
    hosts.turn();
  }
  hosts.carries_notes = true;
  EXPECT_TRUE(hosts.pass_frame(hosts.first, hosts.second) && hosts.pass_frame(hosts.second, hosts.first));
  EXPECT_TRUE(hosts.run_until([&] { return count_entries("/proc/self/fd") < before + callers + 128; }));
}

}  // namespace
}  // namespace ductile::transport
