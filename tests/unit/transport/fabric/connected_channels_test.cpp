#include <gtest/gtest.h>
#include <poll.h>

#include <random>

#include "transport/fabric/two_hosts.hpp"

namespace ductile::transport::fabric {
namespace {

const ProcessSet both(ProcessId{0}, 2);

/// Writes pieces of random sizes from one run of bytes, each frame with its offset.
class Talker {
 public:
  Talker(TwoHosts& hosts, Party& party, unsigned seed)
      : sender_(hosts.sender(party)), random_(seed), bytes_(12 * mebibyte) {
    for (Bytes index = 0; index < bytes_.size(); index += 61) {
      bytes_[index] = static_cast<std::byte>(random_());
    }
  }

  void talk() {
    for (auto frames = random_() % 20; frames > 0 && sent_ < bytes_.size(); --frames) {
      const Bytes limit = Bytes{1} << random_() % (random_() % 8 == 0 ? 22 : 12);
      const auto piece = std::span(bytes_).subspan(sent_, std::min(random_() % limit, bytes_.size() - sent_));
      if (const auto written = sender_.write({7, sent_, frames_}, piece)) {
        sent_ += *written;
        ++frames_;
      }
      sender_.pause();
    }
  }

  bool is_heard_by(const Party& listener) const {
    return sent_ == bytes_.size() && listener.received.size() == frames_;
  }

  void check(const Party& listener) const {
    Bytes offset = 0;
    std::uint64_t frames = 0;
    for (const auto& [header, payload] : listener.received) {
      ASSERT_EQ(std::tuple(header.kind, header.first, header.second), std::tuple(7, offset, frames++));
      ASSERT_TRUE(std::ranges::equal(payload, std::span(bytes_).subspan(offset, payload.size())));
      offset += payload.size();
    }
    EXPECT_EQ(offset, bytes_.size());
  }

 private:
  FrameSender& sender_;
  std::mt19937 random_;
  std::vector<std::byte> bytes_;
  Bytes sent_ = 0;
  std::uint64_t frames_ = 0;
};

void talk_both_ways(TwoHosts& hosts) {
  Talker first(hosts, hosts.first, 1);
  Talker second(hosts, hosts.second, 2);
  ASSERT_TRUE(hosts.run_until([&] {
    first.talk();
    second.talk();
    return first.is_heard_by(hosts.second) && second.is_heard_by(hosts.first);
  }));
  first.check(hosts.second);
  second.check(hosts.first);
  EXPECT_EQ(hosts.first.channels->traffic(both).sent, hosts.second.channels->traffic(both).received);
  EXPECT_EQ(hosts.first.channels->traffic(both).received, hosts.first.received.size());
}

TEST(ConnectedBackend, FramesOfAnySizeArriveInOrder) {
  TwoHosts hosts;
  hosts.first.place.resize(max_bulk);
  talk_both_ways(hosts);
  EXPECT_GT(hosts.first.delivered_in_place, 0);
}

TEST(ConnectedBackend, UsesOnlyItsOwnMemoryWhereThatMustBeRegistered) {
  TwoHosts hosts(Provider::Registration::always);
  hosts.first.place.resize(max_bulk);
  talk_both_ways(hosts);
  EXPECT_EQ(hosts.first.delivered_in_place, 0);
}

TEST(ConnectedBackend, EitherEndMayInviteOrBothAtOnce) {
  for (const int inviters : {1, 2, 3}) {
    TwoHosts hosts;
    EXPECT_FALSE((inviters & 1) != 0 && hosts.sender(hosts.first).reserve(0));
    EXPECT_FALSE((inviters & 2) != 0 && hosts.sender(hosts.second).reserve(0));
    EXPECT_EQ(hosts.first.channels->traffic(both), Traffic{});
    const auto invitations = hosts.invitations;
    ASSERT_TRUE(hosts.pass_frame(hosts.first));
    // A repeated one changes nothing.
    hosts.invitations = invitations;
    ASSERT_TRUE(hosts.pass_frame(hosts.second));
    EXPECT_FALSE(hosts.first.channels->is_unsettled() || hosts.second.channels->is_unsettled());
  }
}

TEST(ConnectedBackend, IsDueWhileItHoldsABatchAndNotOtherwise) {
  TwoHosts hosts;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  ASSERT_TRUE(hosts.run_until([&] { return hosts.first.due == os::never; }));
  hosts.access.polling.take_wakeup();
  for (int looks = 0; looks < 2; ++looks) {
    hosts.access.polling.poll([] { return os::never; });
  }
  ASSERT_EQ(hosts.access.polling.next_poll(), os::never);
  FrameSender& sender = hosts.sender(hosts.first);
  std::size_t frames = 1;
  for (; hosts.first.due == os::never && frames < 10000; ++frames) {
    ASSERT_TRUE(sender.write({}, {}));
    sender.pause();
  }
  EXPECT_LE(hosts.first.due, os::now() + async_poll_interval);
  pollfd wakeup{.fd = hosts.access.polling.wakeup().get(), .events = POLLIN};
  EXPECT_EQ(::poll(&wakeup, 1, 0), 1);
  EXPECT_TRUE(hosts.run_until(
      [&] { return hosts.second.received.size() == frames && hosts.first.due == os::never; }));
}

TEST(ConnectedBackend, AFrameMayBeAnsweredAtOnceWhileOtherConnectionsAreBusy) {
  TwoHosts hosts;
  Party& first = hosts.first;
  ASSERT_TRUE(hosts.pass_frame(first));
  Party third;
  third.address.process = ProcessId{2};
  third.channels.emplace(hosts.provider, hosts.access, third.address, third, third.due);
  FrameSender& to_third = first.channels->sender_to(third.address);
  to_third.reserve(0);
  third.channels->on_note(first.address, std::exchange(hosts.invitations, {}).at(0).bytes);
  hosts.carries_invitations = false;
  ASSERT_TRUE(hosts.run_until([&] {
    third.channels->force_full_poll();
    third.channels->poll();
    return to_third.reserve(0).has_value();
  }));
  hosts.turn();

  first.on_delivery = [&] {
    hosts.sender(first).write({}, {});
    hosts.sender(first).pause();
  };
  hosts.sender(hosts.second).write({}, {});
  hosts.sender(hosts.second).pause();
  // The third's connection comes later in the poll, and has nothing left to do by the time of the answer.
  hosts.sender(first).write({}, {});
  to_third.write({}, {});
  EXPECT_TRUE(hosts.run_until([&] { return hosts.second.received.size() == 3; }));
}

TEST(ConnectedBackend, ASleeperIsWokenByAFrame) {
  TwoHosts hosts;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  ConnectedChannels& sleeper = *hosts.second.channels;
  std::array watched{pollfd{.fd = sleeper.readiness()[0].get(), .events = POLLIN},
                     pollfd{.fd = sleeper.readiness()[1].get(), .events = POLLIN}};
  ASSERT_TRUE(
      hosts.run_until([&] { return sleeper.try_prepare_to_sleep() && ::poll(watched.data(), 2, 0) == 0; }));
  ASSERT_TRUE(hosts.sender(hosts.first).write({}, {}));
  hosts.sender(hosts.first).pause();
  EXPECT_GT(::poll(watched.data(), 2, 30000), 0);
}

TEST(ConnectedBackend, ConfirmationWaitsForThePeerAndNudgesIt) {
  TwoHosts hosts;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  hosts.first.channels->request_confirmation();
  while (hosts.nudges < 2) {
    hosts.first.channels->poll();
    ASSERT_FALSE(hosts.first.channels->is_confirmed());
  }
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.channels->is_confirmed(); }));
}

TEST(ConnectedBackend, WhatIsSentToAnEndedProcessIsDropped) {
  for (const bool was_connected : {false, true}) {
    TwoHosts hosts;
    ASSERT_TRUE(!was_connected || hosts.pass_frame(hosts.first));
    hosts.second.channels.reset();
    const std::vector<std::byte> large(max_bulk);
    FrameSender& sender = hosts.sender(hosts.first);
    ASSERT_TRUE(hosts.run_until([&] { return sender.write({}, large).has_value(); }));
    hosts.first.channels->request_confirmation();
    EXPECT_TRUE(hosts.run_until([&] { return sender.is_flushed() && hosts.first.channels->is_confirmed(); }));
    EXPECT_TRUE(hosts.severed.empty());
  }
}

TEST(ConnectedBackend, ALostConnectionIsReportedOnceIfNothingExplainsIt) {
  TwoHosts hosts(Provider::Registration::if_required, 20 * os::millisecond);
  hosts.declines = false;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  hosts.second.channels.reset();
  ASSERT_TRUE(hosts.run_until([&] { return !hosts.severed.empty(); }));
  EXPECT_TRUE(hosts.sender(hosts.first).write({}, {}));
  EXPECT_TRUE(hosts.run_until([&] { return hosts.first.due == os::never; }));
  EXPECT_EQ(hosts.severed.size(), 1);
}

TEST(ConnectedBackend, ACallThatFailsIsRepeatedOnTheNextInvitation) {
  for (const bool first_invites : {true, false}) {
    TwoHosts hosts(Provider::Registration::if_required, 0);
    Party& inviter = first_invites ? hosts.first : hosts.second;
    ASSERT_FALSE(hosts.sender(inviter).write({}, {}));
    // The inviter turns this call away.
    hosts.invitations.at(0).bytes.at(offsetof(Invitation, connector_key)) ^= 1;
    EXPECT_TRUE(hosts.pass_frame(inviter) && hosts.pass_frame(hosts.other(inviter)));
    EXPECT_TRUE(hosts.severed.empty());
  }
}

TEST(ConnectedBackend, APeerThatEndsInOrderLeavesNoDoubt) {
  TwoHosts hosts(Provider::Registration::if_required, 0);
  hosts.declines = false;
  ASSERT_TRUE(hosts.pass_frame(hosts.first) && hosts.pass_frame(hosts.second));
  hosts.second.channels->request_confirmation();
  ASSERT_TRUE(hosts.run_until([&] { return hosts.second.channels->is_confirmed(); }));
  hosts.second.channels.reset();
  for (int turns = 0; turns < 100; ++turns) {
    hosts.turn();
  }
  EXPECT_TRUE(hosts.severed.empty());
}

TEST(ConnectedBackend, AJobThatIsForgottenLeavesItsIdsToAnother) {
  TwoHosts hosts;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  Party& second = hosts.second;
  second.channels.emplace(hosts.provider, hosts.access, second.address, second, second.due);
  hosts.first.channels->forget(job_of(second.address.process));
  EXPECT_TRUE(hosts.pass_frame(hosts.first) && hosts.pass_frame(second));
}

TEST(ConnectedBackend, GivingUpLetsGoOfTheProgramsBuffer) {
  TwoHosts hosts;
  ASSERT_TRUE(hosts.pass_frame(hosts.first));
  FrameSender& sender = hosts.sender(hosts.first);
  auto large = std::make_unique<std::array<std::byte, max_bulk>>();
  while (sender.write({}, *large)) {
  }
  ASSERT_FALSE(sender.is_flushed());
  hosts.first.channels->give_up_on(ProcessSet::only(hosts.second.address.process));
  EXPECT_TRUE(sender.is_flushed());
  large->fill(std::byte{1});
  ASSERT_TRUE(hosts.run_until(
      [&] { return hosts.second.channels->is_unsettled() || hosts.second.received.size() > 1; }));
  for (int turns = 0; turns < 1000; ++turns) {
    hosts.turn();
  }
  for (const auto& frame : hosts.second.received) {
    EXPECT_EQ(std::ranges::count(frame.payload, std::byte{1}), 0);
  }
}

}  // namespace
}  // namespace ductile::transport::fabric
