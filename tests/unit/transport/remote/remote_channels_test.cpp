#include <poll.h>
#include <sys/mman.h>

#include <list>
#include <random>

#include "transport/remote/hosts.hpp"

namespace ductile::transport {
namespace {

using RemoteChannelsTest = OnEachNetwork;
INSTANTIATE_TEST_SUITE_P(All, RemoteChannelsTest, testing::ValuesIn(test_networks()),
                         testing::PrintToStringParamName());

/// Writes pieces of random sizes from one run of bytes, and numbers its frames.
class Talker {
 public:
  Talker(Party& from, Party& to, Bytes size, unsigned seed)
      : from_(from), to_(to), random_(seed), bytes_(noise(size, seed)) {}

  void talk() {
    for (auto frames = random_() % 20; frames > 0 && sent_ < bytes_.size(); --frames) {
      const Bytes limit = Bytes{1} << random_() % (random_() % 8 == 0 ? 22 : 12);
      const auto piece = std::span(bytes_).subspan(sent_, std::min(random_() % limit, bytes_.size() - sent_));
      if (const auto written = from_.to(to_).write({7, 0, frames_}, piece)) {
        sent_ += *written;
        ++frames_;
      }
      from_.to(to_).pause();
    }
  }

  bool is_heard() const { return sent_ == bytes_.size() && to_.traffic(from_).received == frames_; }

  void check() const {
    const Party::Inbox& inbox = to_.from(from_);
    EXPECT_TRUE(inbox.bytes == bytes_);
    EXPECT_TRUE(std::ranges::is_sorted(inbox.headers, {}, &FrameHeader::second));
    EXPECT_EQ(inbox.headers.back().second + 1, from_.traffic(to_).sent);
  }

 private:
  Party& from_;
  Party& to_;
  std::mt19937 random_;
  std::vector<std::byte> bytes_;
  Bytes sent_ = 0;
  std::uint64_t frames_ = 0;
};

void talk_all_to_all(Hosts& hosts, Bytes size) {
  std::list<Talker> talkers;
  for (Party& from : hosts.parties) {
    for (Party& to : hosts.parties) {
      if (&from != &to) {
        talkers.emplace_back(from, to, size, talkers.size());
      }
    }
  }
  ASSERT_TRUE(hosts.run_until([&] {
    std::ranges::for_each(talkers, &Talker::talk);
    return std::ranges::all_of(talkers, &Talker::is_heard);
  }));
  std::ranges::for_each(talkers, &Talker::check);
  EXPECT_EQ(hosts.severed, std::vector<std::string>());
  for (Party& party : hosts.parties) {
    party.channels.reset();
  }
}

TEST_P(RemoteChannelsTest, FramesOfAnySizeArriveInOrderWhetherOrNotTheyHaveAPlace) {
  std::vector<std::byte> place(4 * mebibyte);
  Hosts hosts(backend);
  hosts.first.from(hosts.second).place = place;
  talk_all_to_all(hosts, 12 * mebibyte);
}

TEST_P(RemoteChannelsTest, ALongPayloadIsNotCopied) {
  std::vector<std::byte> place(4 * mebibyte);
  Hosts hosts(backend);
  Party::Inbox& inbox = hosts.second.from(hosts.first);
  inbox.place = place;
  const auto payload = noise(9 * mebibyte, 1);
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second, payload));
  EXPECT_TRUE(inbox.bytes == payload);
  // A socket's first read cannot know what comes.
  EXPECT_GE(inbox.in_place,
            payload.size() - (GetParam().kind == FastNetwork::Kind::sockets ? 256 * kibibyte : 0));
}

TEST_P(RemoteChannelsTest, MemoryThatIsMappedAnewIsNeverStale) {
  constexpr Bytes size = 256 * kibibyte;
  const auto map = [](void* place) {
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place != nullptr ? MAP_FIXED : 0);
    return std::span(static_cast<std::byte*>(::mmap(place, size, PROT_READ | PROT_WRITE, flags, -1, 0)),
                     size);
  };
  const std::array<std::function<void(void*)>, 5> renewals{
      [](void*) {}, map, [&](void* place) { ::munmap(place, size), map(place); },
      [](void* place) { ::madvise(place, size, MADV_DONTNEED); },
      [&](void* place) { ::mremap(map(nullptr).data(), size, size, MREMAP_MAYMOVE | MREMAP_FIXED, place); }};
  const std::span source = map(nullptr);
  Hosts hosts(backend);
  Party::Inbox& inbox = hosts.second.from(hosts.first);
  inbox.place = map(nullptr);
  for (unsigned round = 0; round < 2 * renewals.size(); ++round) {
    renewals[round / 2](round % 2 == 0 ? source.data() : inbox.place.data());
    std::ranges::copy(noise(size, round), source.begin());
    ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second, source));
    EXPECT_TRUE(std::exchange(inbox.bytes, {}) == noise(size, round)) << round;
  }
}

TEST_P(RemoteChannelsTest, EitherEndMayInviteOrBothAtOnce) {
  for (const int inviters : {1, 2, 3}) {
    Hosts hosts(backend);
    EXPECT_FALSE((inviters & 1) != 0 && hosts.first.to(hosts.second).reserve(0));
    EXPECT_FALSE((inviters & 2) != 0 && hosts.second.to(hosts.first).reserve(0));
    EXPECT_EQ(hosts.first.traffic(hosts.second), Traffic{});
    const auto invitations = hosts.notes;
    ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
    // A repeated invitation changes nothing.
    hosts.notes = invitations;
    ASSERT_TRUE(hosts.pass_frame(hosts.second, hosts.first));
    EXPECT_FALSE(hosts.first.channels->is_unsettled() || hosts.second.channels->is_unsettled());
  }
}

TEST_P(RemoteChannelsTest, ItIsDueWhileItHoldsABatchAndNotOtherwise) {
  Hosts hosts(backend);
  Party& first = hosts.first;
  ASSERT_TRUE(hosts.pass_frame(first, hosts.second));
  ASSERT_TRUE(hosts.run_until([&] { return first.due == os::never; }));
  AsyncPolling& polling = first.access->polling;
  polling.take_wakeup();
  for (int looks = 0; looks < 2; ++looks) {
    polling.poll([] { return os::never; });
  }
  ASSERT_EQ(polling.next_poll(), os::never);
  for (int frames = 0; first.due == os::never && frames < 10000; ++frames) {
    ASSERT_TRUE(first.to(hosts.second).write({}, {}));
    first.to(hosts.second).pause();
  }
  EXPECT_LE(first.due, os::now() + async_poll_interval);
  pollfd wakeup{.fd = polling.wakeup().get(), .events = POLLIN};
  EXPECT_EQ(::poll(&wakeup, 1, 0), 1);
  EXPECT_TRUE(hosts.run_until([&] {
    return hosts.second.traffic(first).received == first.traffic(hosts.second).sent && first.due == os::never;
  }));
}

TEST_P(RemoteChannelsTest, AFrameMayBeAnsweredAtOnceAndPassedOnToANewPeer) {
  Hosts hosts(backend, 3);
  Party& first = hosts.first;
  first.from(hosts.second).on_delivery = [&] {
    first.to(hosts.second).write({}, {});
    first.to(hosts.second).pause();
    EXPECT_FALSE(first.to(hosts.parties[2]).write({}, {}));
  };
  ASSERT_TRUE(hosts.pass_frame(hosts.second, first));
  EXPECT_TRUE(hosts.run_until([&] { return hosts.second.traffic(first).received == 1; }));
  EXPECT_TRUE(hosts.pass_frame(first, hosts.parties[2]));
}

TEST_P(RemoteChannelsTest, ASleeperIsWokenByAFrame) {
  Hosts hosts(backend);
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  std::vector<pollfd> watched;
  const auto watch = [&](const os::Descriptor& one) {
    watched.push_back({.fd = one.get(), .events = POLLIN});
  };
  ASSERT_TRUE(hosts.run_until([&] {
    watched.clear();
    return hosts.second.channels->try_prepare_to_sleep(watch) &&
           ::poll(watched.data(), watched.size(), 0) == 0;
  }));
  ASSERT_TRUE(hosts.first.to(hosts.second).write({}, {}));
  hosts.first.to(hosts.second).pause();
  EXPECT_GT(::poll(watched.data(), watched.size(), 30000), 0);
}

TEST_P(RemoteChannelsTest, ConfirmationWaitsForThePeerAndNudgesIt) {
  Hosts hosts(backend);
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  hosts.first.channels->request_confirmation();
  for (hosts.nudges = 0; hosts.nudges < 2;) {
    hosts.first.channels->poll();
    ASSERT_FALSE(hosts.first.channels->is_confirmed());
  }
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.channels->is_confirmed(); }));
}

TEST_P(RemoteChannelsTest, WhatIsSentToAnEndedProcessIsDropped) {
  const std::vector<std::byte> large(mebibyte);
  for (const bool was_connected : {false, true}) {
    Hosts hosts(backend);
    ASSERT_TRUE(!was_connected || hosts.pass_frame(hosts.first, hosts.second));
    hosts.second.channels.reset();
    FrameSender& sender = hosts.first.to(hosts.second);
    ASSERT_TRUE(hosts.run_until([&] { return sender.write({}, large).has_value(); }));
    hosts.first.channels->request_confirmation();
    EXPECT_TRUE(hosts.run_until([&] { return sender.is_flushed() && hosts.first.channels->is_confirmed(); }));
    EXPECT_TRUE(hosts.severed.empty());
  }
}

TEST_P(RemoteChannelsTest, ALostConnectionIsReportedOnceIfNothingExplainsIt) {
  if (!GetParam().has_connections()) {
    GTEST_SKIP();
  }
  Hosts hosts(backend, 2, {.for_explanation = 20 * os::millisecond});
  hosts.returns_notes = false;
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  hosts.second.channels.reset();
  ASSERT_TRUE(hosts.run_until([&] { return !hosts.severed.empty(); }));
  EXPECT_TRUE(hosts.first.to(hosts.second).write({}, {}));
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.due == os::never; }));
  EXPECT_EQ(hosts.severed.size(), 1);
}

void spoil_key(Hosts::Note& note) {
  if (!note.bytes.empty()) {
    note.bytes.at(offsetof(Invitation, card) + offsetof(Card, entry)) ^= 1;
  }
}

TEST_P(RemoteChannelsTest, ACallThatFailsIsRepeatedOnTheNextInvitation) {
  for (const bool first_invites : {true, false}) {
    Hosts hosts(backend, 2, {.for_explanation = 0, .for_answer = os::second});
    Party& inviter = first_invites ? hosts.first : hosts.second;
    Party& other = first_invites ? hosts.second : hosts.first;
    ASSERT_FALSE(inviter.to(other).write({}, {}));
    spoil_key(hosts.notes.at(0));
    EXPECT_TRUE(hosts.pass_frame(inviter, other) && hosts.pass_frame(other, inviter));
    EXPECT_TRUE(hosts.severed.empty());
  }
}

TEST_P(RemoteChannelsTest, CallsThatKeepFailingAreReportedOrGoOverThePlainNetwork) {
  const auto plain = std::make_shared<tcp::TcpBackend>(NetworkId{}, test_address(), 80);
  for (const bool is_required : {true, false}) {
    Hosts hosts(plain, 2, {.for_explanation = 0, .for_answer = 100 * os::millisecond});
    hosts.open(hosts.first, {plain, backend, is_required});
    hosts.open(hosts.second, {plain, backend, is_required});
    hosts.carries_notes = false;
    ASSERT_TRUE(hosts.run_until([&] {
      if (hosts.fallbacks.empty()) {
        std::ranges::for_each(hosts.notes, spoil_key);
      }
      hosts.carry_notes();
      return hosts.first.to(hosts.second).reserve(0) || !hosts.severed.empty();
    }));
    EXPECT_EQ(hosts.severed.empty(), !is_required);
    EXPECT_EQ(hosts.fallbacks.empty(), is_required);
    EXPECT_TRUE(is_required || hosts.pass_frame(hosts.first, hosts.second));
  }
}

TEST_P(RemoteChannelsTest, AHostThatLacksTheFastNetworkIsReachedOverThePlainOne) {
  const auto plain = std::make_shared<tcp::TcpBackend>(NetworkId{}, test_address(), 80);
  for (const int lacking : {0, 1, 2}) {
    Hosts hosts(plain, 3);
    for (const int other : {1, 2}) {
      hosts.open(hosts.parties[(lacking + other) % 3], {plain, backend});
    }
    talk_all_to_all(hosts, 100 * kibibyte);
  }
}

TEST_P(RemoteChannelsTest, APeerThatEndsInOrderLeavesNoDoubt) {
  Hosts hosts(backend, 2, {.for_explanation = 0});
  hosts.returns_notes = false;
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second) && hosts.pass_frame(hosts.second, hosts.first));
  hosts.second.channels->request_confirmation();
  ASSERT_TRUE(hosts.run_until([&] { return hosts.second.channels->is_confirmed(); }));
  hosts.second.channels.reset();
  for (int turns = 0; turns < 100; ++turns) {
    hosts.turn();
  }
  EXPECT_TRUE(hosts.severed.empty());
}

TEST_P(RemoteChannelsTest, AJobThatIsForgottenLeavesItsIdsToAnother) {
  Hosts hosts(backend);
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  hosts.open(hosts.second, {backend});
  hosts.first.channels->forget(job_of(hosts.second.address.process));
  EXPECT_TRUE(hosts.pass_frame(hosts.first, hosts.second) && hosts.pass_frame(hosts.second, hosts.first));
}

TEST_P(RemoteChannelsTest, NothingLandsOnceItsSenderIsGivenUpAndOtherTransfersGoOn) {
  std::vector<std::byte> place(4 * mebibyte);
  std::vector<std::byte> other_place(place.size());
  const auto payload = noise(place.size(), 1);
  Hosts hosts(backend, 3);
  Party& third = hosts.parties[2];
  Party::Inbox& inbox = hosts.first.from(hosts.second);
  inbox.place = place;
  hosts.first.from(third).place = other_place;
  for (Party* sender : {&hosts.second, &third}) {
    ASSERT_TRUE(hosts.pass_frame(*sender, hosts.first, payload));
  }
  std::optional<Bytes> written;
  for (Party* sender : {&hosts.second, &third}) {
    ASSERT_TRUE(written = sender->to(hosts.first).write({}, payload));
    sender->is_silent = true;
  }
  for (int turns = 0; turns < 10; ++turns) {
    hosts.turn();
  }
  hosts.first.channels->give_up_on(ProcessSet::only(hosts.second.address.process));
  std::ranges::fill(place, std::byte{});
  const Bytes delivered = inbox.bytes.size();
  hosts.second.is_silent = third.is_silent = false;
  ASSERT_TRUE(hosts.pass_frame(third, hosts.first, payload));
  EXPECT_EQ(hosts.first.from(third).bytes.size(), 2 * payload.size() + written.value_or(0));
  EXPECT_TRUE(other_place != place && place == std::vector<std::byte>(place.size()));
  EXPECT_EQ(inbox.bytes.size(), delivered);
}

TEST_P(RemoteChannelsTest, GivingUpLetsGoOfTheProgramsBuffer) {
  const std::vector<std::byte> large(mebibyte);
  Hosts hosts(backend);
  ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.second));
  FrameSender& sender = hosts.first.to(hosts.second);
  while (sender.write({}, large)) {
  }
  ASSERT_FALSE(sender.is_flushed());
  hosts.first.channels->give_up_on(ProcessSet::only(hosts.second.address.process));
  EXPECT_TRUE(sender.is_flushed());
}

TEST(ConnectionCacheTest, FewConnectionsServeManyPeers) {
  for (const std::size_t most : {2, 3, 8}) {
    Hosts hosts(test_networks().front().load(most), 14);
    talk_all_to_all(hosts, 300 * kibibyte);
  }
}

TEST(ConnectionCacheTest, APeerThatHasPartedNeedsNoConfirmationAndCanEnd) {
  Hosts hosts(test_networks().front().load(2), 4);
  for (const int peer : {1, 2, 3}) {
    ASSERT_TRUE(hosts.pass_frame(hosts.first, hosts.parties[peer]));
  }
  ASSERT_TRUE(hosts.run_until([&] { return !hosts.second.channels->is_unsettled(); }));
  hosts.second.channels.reset();
  hosts.returns_notes = false;
  hosts.first.channels->request_confirmation();
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.channels->is_confirmed(); }));
  hosts.returns_notes = true;
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.to(hosts.second).write({}, {}).has_value(); }));
  EXPECT_TRUE(hosts.severed.empty());
}

}  // namespace
}  // namespace ductile::transport
