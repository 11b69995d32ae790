#include "runtime/endpoint_set.hpp"

#include <gtest/gtest.h>

#include "messaging/access.hpp"
#include "os/shared_memory.hpp"

namespace ductile::runtime {
namespace {

using messaging::Access;
using messaging::Endpoint;

constexpr ProcessId self{0};
constexpr ProcessId peer{1};

/// Receives empty messages one at a time, as a server does. With `feeds_itself` it sends each of them too, so
/// that its endpoint has work in every turn until the last.
class Server final : public messaging::Task {
 public:
  Server(Endpoint& endpoint, int messages, bool feeds_itself)
      : endpoint_(endpoint), messages_(messages), feeds_itself_(feeds_itself) {
    allows_async_progress = true;
    receive_.task = this;
    send_.destination = endpoint.address();
    Access(endpoint)->start(*this);
  }

  int received = -1;

 private:
  bool advance() override {
    if (++received == messages_) {
      return true;
    }
    endpoint_.start(receive_);
    if (feeds_itself_) {
      endpoint_.start(send_);
    }
    return false;
  }

  Endpoint& endpoint_;
  int messages_;
  bool feeds_itself_;
  messaging::Receive receive_;
  messaging::Send send_;
};

class EndpointSetTest : public testing::Test, public messaging::EndpointOwner {
 protected:
  EndpointSet make_set(ProcessId process) {
    return {process,
            {mebibyte},
            *this,
            std::make_shared<transport::Network>(arena_.duplicate(), process, std::nullopt)};
  }

  /// Does what the service thread does.
  static void work_off_backlog(EndpointSet& set) {
    while (set.backlog_due() != os::never) {
      LockedEndpoints(set).async_progress();
    }
  }

 private:
  void nudge(ProcessId /*process*/) override {}
  void before_entry() override {}
  void end_job(const std::string& reason) override { FAIL() << reason; }
  messaging::WaitRegistry& wait_registry() override { return wait_registry_; }
  const messaging::KnownFailures& failures() const override { return failures_; }

  os::Descriptor arena_ = os::create_memory_file("ductile-test");
  messaging::WaitRegistry wait_registry_;
  messaging::KnownFailures failures_;
};

TEST_F(EndpointSetTest, AFloodDoesNotKeepTheEndpointsLockedAndTheRestIsRescheduled) {
  constexpr int messages = 10000;
  EndpointSet set = make_set(self);
  const Server flood(set.main(), messages, true);
  EXPECT_TRUE(LockedEndpoints(set).async_progress());
  EXPECT_LT(flood.received, messages / 10);
  LockedEndpoints(set).apply_failures();
  EXPECT_LT(flood.received, messages / 10);
  work_off_backlog(set);
  EXPECT_EQ(flood.received, messages);
}

TEST_F(EndpointSetTest, AllThatADeadProcessSentIsDrainedWhileAFloodGoesOn) {
  constexpr int last_words = 100;
  constexpr int messages = 10000;
  EndpointSet set = make_set(self);
  EndpointSet dead = make_set(peer);
  const Server listener(set.main(), last_words, false);
  const Server flood(set.add(EndpointIndex{1}), messages, true);
  for (int word = 0; word < last_words; ++word) {
    messaging::Send send;
    send.destination = set.main().address();
    Access(dead.main())->start(send);
    ASSERT_TRUE(send.is_complete());
  }
  LockedEndpoints(set).drain_frames_from(ProcessSet::only(peer));
  EXPECT_EQ(listener.received, last_words);
  EXPECT_LT(flood.received, messages / 10);
  work_off_backlog(set);
  EXPECT_EQ(flood.received, messages);
}

}  // namespace
}  // namespace ductile::runtime
