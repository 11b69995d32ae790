#include "messaging/active_message.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <numeric>

#include "messaging/local_job.hpp"

namespace ductile::messaging {
namespace {

constexpr ContextId served_context{8};

/// Notes the first word of each message, by sender.
class Collector final : public ActiveMessageHandler {
 public:
  explicit Collector(Endpoint& endpoint) : ActiveMessageHandler(endpoint, served_context, inbox_) {}

  std::map<Rank, std::vector<int>> handled;
  bool is_refusing = false;

 private:
  bool try_handle(Rank sender, std::span<const std::byte> payload) override {
    if (!is_refusing) {
      handled[sender].push_back(*reinterpret_cast<const int*>(payload.data()));
    }
    return !is_refusing;
  }

  alignas(int) std::array<std::byte, 20 * kibibyte> inbox_{};
};

class ActiveMessages : public testing::Test {
 protected:
  void send(Rank sender, int word, Bytes size = sizeof(int)) {
    std::vector<int>& words = payloads_.emplace_back(size / sizeof(int), word);
    Send& send = sends_.emplace_back();
    send.destination = LocalJob::address(0);
    send.envelope = active_envelope(served_context, sender);
    send.buffer = {words.data(), size};
    Access(job_[sender])->start(send);
  }

  void at_handler(void (ActiveMessageHandler::*action)()) {
    {
      const Access access(job_[0]);
      (collector_.*action)();
    }
    job_.settle();
  }

  LocalJob job_{3};
  Collector collector_{job_[0]};
  std::deque<std::vector<int>> payloads_;
  std::deque<Send> sends_;
};

TEST_F(ActiveMessages, ThoseThatComeEarlyWaitWithinTheirCreditAndKeepTheirOrder) {
  std::vector<int> words(300);
  std::iota(words.begin(), words.end(), 0);
  for (const int word : words) {
    send(1, word, word % 3 == 0 ? 20 * kibibyte : sizeof word);
    send(2, word);
  }
  job_.settle();
  EXPECT_FALSE(std::ranges::all_of(sends_, &Send::is_complete));
  at_handler(&ActiveMessageHandler::open);
  EXPECT_EQ(collector_.handled, (std::map<Rank, std::vector<int>>{{1, words}, {2, words}}));
  EXPECT_TRUE(std::ranges::all_of(sends_, &Send::is_complete));
  at_handler(&ActiveMessageHandler::close);
  EXPECT_TRUE(collector_.is_complete());
}

TEST_F(ActiveMessages, OneThatIsPutOffHoldsUpNoOrdinaryMessage) {
  at_handler(&ActiveMessageHandler::open);
  collector_.is_refusing = true;
  send(1, 7);
  send(1, 8);
  int word = 9;
  int received = 0;
  Receive receive;
  receive.envelope = {served_context, 1, 0};
  receive.buffer = {&received, sizeof received};
  Access(job_[0])->start(receive);
  Send& ordinary = sends_.emplace_back();
  ordinary.destination = LocalJob::address(0);
  ordinary.envelope = receive.envelope;
  ordinary.buffer = {&word, sizeof word};
  Access(job_[1])->start(ordinary);
  job_.switch_transport();
  job_.settle();
  EXPECT_EQ(received, 9);
  EXPECT_TRUE(collector_.handled.empty());
  collector_.is_refusing = false;
  at_handler(&ActiveMessageHandler::retry);
  EXPECT_EQ(collector_.handled[1], (std::vector{7, 8}));
  at_handler(&ActiveMessageHandler::close);
}

TEST_F(ActiveMessages, TheServiceThreadHandlesThemToo) {
  at_handler(&ActiveMessageHandler::open);
  send(2, 5);
  while (job_[0].async_progress()) {
  }
  EXPECT_EQ(collector_.handled[2], std::vector{5});
  at_handler(&ActiveMessageHandler::close);
}

}  // namespace
}  // namespace ductile::messaging
