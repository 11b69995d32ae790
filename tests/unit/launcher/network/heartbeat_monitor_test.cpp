#include "launcher/network/heartbeat_monitor.hpp"

#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/function_ref.hpp"
#include "launcher/network/tcp.hpp"

namespace ductile::launcher {
namespace {

void sleep_for(os::Nanoseconds time) {
  std::this_thread::sleep_for(std::chrono::nanoseconds(time));
}

/// The monitors of mpiexec and an agent. Bytes pass between them only when the test carries them.
class Heartbeats : public testing::Test {
 protected:
  static constexpr HostTimeouts timeouts{400 * os::millisecond, 600 * os::second};

  Heartbeats() {
    agent_.on_lease([this](os::Nanoseconds until) { lease_ = until; });
    launcher_.add(1, connect(at_launcher_));
    agent_.add(0, connect(at_agent_));
  }

  static os::Descriptor connect(os::Descriptor& other_end) {
    const os::Descriptor listener = listen_on_tcp("127.0.0.1");
    other_end = begin_connecting(own_end_of(listener));
    pollfd called{listener.get(), POLLIN, 0};
    EXPECT_EQ(::poll(&called, 1, 30'000), 1);
    return accept_tcp(listener);
  }

  /// In pieces that split heartbeats.
  static void carry(const os::Descriptor& from, const os::Descriptor& to) {
    std::array<char, 7> bytes{};
    for (ssize_t size = 0; (size = ::recv(from.get(), bytes.data(), bytes.size(), 0)) > 0;) {
      ::send(to.get(), bytes.data(), size, MSG_NOSIGNAL);
    }
  }

  static bool await(FunctionRef<bool()> is_done) {
    const os::Nanoseconds end = os::now() + 30 * os::second;
    while (!is_done() && os::now() < end) {
      sleep_for(os::millisecond);
    }
    return os::now() < end;
  }

  bool carry_until(FunctionRef<bool()> is_done) {
    return await([&] {
      carry(at_agent_, at_launcher_);
      carry(at_launcher_, at_agent_);
      return is_done();
    });
  }

  bool await_renewal() {
    return carry_until([this, before = lease_.load()] { return lease_ > before; });
  }

  std::atomic<os::Nanoseconds> lease_{-1};
  std::atomic<os::Nanoseconds> host_given_up_at_{0};
  std::atomic<bool> has_agent_given_up_{false};
  std::atomic<int> silences_{0};
  std::atomic<int> returns_{0};
  os::Descriptor at_launcher_;
  os::Descriptor at_agent_;
  HeartbeatMonitor launcher_{HeartbeatMonitor::Side::launcher, timeouts,
                             [this](std::uint64_t, HeartbeatMonitor::Liveness liveness) {
                               if (liveness == HeartbeatMonitor::Liveness::timed_out) {
                                 host_given_up_at_ = os::now();
                               } else {
                                 ++(liveness == HeartbeatMonitor::Liveness::silent ? silences_ : returns_);
                               }
                             }};
  HeartbeatMonitor agent_{HeartbeatMonitor::Side::agent, timeouts,
                          [this](std::uint64_t, HeartbeatMonitor::Liveness liveness) {
                            has_agent_given_up_ = liveness == HeartbeatMonitor::Liveness::timed_out;
                          }};
};

TEST_F(Heartbeats, ALeaseBeginsWithAnEchoAndIsRenewedAgainAndAgain) {
  EXPECT_EQ(lease_, 0);
  for (int renewal = 0; renewal < 5; ++renewal) {
    ASSERT_TRUE(await_renewal());
  }
  const os::Nanoseconds before = lease_;
  agent_.on_lease([this](os::Nanoseconds until) { lease_ = until + 1000 * os::second; });
  EXPECT_GE(lease_, before + 1000 * os::second);
}

TEST_F(Heartbeats, ALeaseEndsBeforeTheHostIsGivenUpThoughTheAgentNeverHeardOfTheShortTimeout) {
  ASSERT_TRUE(await_renewal());
  launcher_.set_timeout(timeouts.shortest);
  ASSERT_TRUE(await([&] { return host_given_up_at_ != 0; }));
  EXPECT_LT(lease_, host_given_up_at_);
}

TEST_F(Heartbeats, EchoesThatHaveWaitedRenewNothing) {
  ASSERT_TRUE(await_renewal());
  sleep_for(timeouts.shortest / 4);
  carry(at_agent_, at_launcher_);
  launcher_.set_timeout(timeouts.longest / 2);
  sleep_for(timeouts.shortest);
  const os::Nanoseconds woken_at = os::now();
  ASSERT_TRUE(await([&] {
    carry(at_launcher_, at_agent_);
    return agent_.timeout() == timeouts.longest / 2;
  }));
  EXPECT_LT(lease_, woken_at);
  EXPECT_TRUE(carry_until([&] { return lease_ > woken_at; }));
}

TEST_F(Heartbeats, AStallIsReportedOnceAndOutlasted) {
  ASSERT_TRUE(await_renewal());
  ASSERT_TRUE(await([&] { return silences_ > 0; }));
  EXPECT_FALSE(launcher_.are_all_alive());
  sleep_for(timeouts.shortest);
  ASSERT_TRUE(carry_until([&] { return returns_ > 0 && lease_ > os::now(); }));
  EXPECT_EQ(silences_, 1);
  EXPECT_EQ(host_given_up_at_, 0);
  EXPECT_FALSE(has_agent_given_up_);
}

TEST_F(Heartbeats, AnAgentTakesItsTimeoutFromMpiexec) {
  ASSERT_TRUE(await_renewal());
  launcher_.set_timeout(timeouts.shortest);
  ASSERT_TRUE(carry_until([&] { return agent_.timeout() == timeouts.shortest; }));
  EXPECT_TRUE(await([&] { return has_agent_given_up_.load(); }));
}

TEST_F(Heartbeats, AClosedConnectionIsNotWaitedFor) {
  at_agent_ = {};
  EXPECT_TRUE(await([&] { return has_agent_given_up_.load(); }));
}

TEST_F(Heartbeats, ALeaseLapsesInAPauseAndIsRenewedAfterIt) {
  ASSERT_TRUE(await_renewal());
  launcher_.set_paused(true);
  ASSERT_TRUE(carry_until([&] { return lease_ < os::now(); }));
  launcher_.set_paused(false);
  EXPECT_TRUE(await_renewal());
}

TEST_F(Heartbeats, MpiexecKnowsWhenTheLeaseOfARemovedHostEnds) {
  ASSERT_TRUE(await_renewal());
  launcher_.remove(1);
  EXPECT_GE(launcher_.end_of_abandoned_leases(), lease_);
  EXPECT_LT(launcher_.end_of_abandoned_leases(), os::now() + timeouts.shortest);
}

}  // namespace
}  // namespace ductile::launcher
