#include "messaging/unexpected_queue.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "messaging/local_job.hpp"

namespace ductile::messaging {
namespace {

TEST(UnexpectedQueue, EveryPatternFindsTheOldestMessageThatItAdmits) {
  LocalJob job(1);
  Peer peer(job[0], LocalJob::address(0));
  UnexpectedQueue queue;
  std::vector<UnexpectedMessage*> arrivals;
  std::mt19937 random(1);
  const auto below = [&](unsigned limit) { return static_cast<int>(random() % limit); };
  for (int step = 0; step < 50000; ++step) {
    Envelope envelope{ContextId{4U * below(3)}, below(5), below(5)};
    // The queue fills and drains in turn, so that each index is built and dropped many times.
    if (below(10) < (step / 500 % 2 == 0 ? 7 : 0)) {
      auto message = UnexpectedMessage::eager(peer, envelope, 0);
      arrivals.push_back(message.get());
      queue.add(std::move(message));
      continue;
    }
    envelope.source = below(2) == 0 ? any_source : envelope.source;
    envelope.tag = below(2) == 0 ? any_tag : envelope.tag;
    const auto oldest = std::ranges::find_if(
        arrivals, [&](const UnexpectedMessage* message) { return envelope.admits(message->envelope); });
    ASSERT_EQ(queue.find(envelope), oldest != arrivals.end() ? *oldest : nullptr) << step;
    if (oldest != arrivals.end()) {
      queue.take(**oldest);
      arrivals.erase(oldest);
    }
  }
  EXPECT_EQ(queue.size().value(), arrivals.size());
}

}  // namespace
}  // namespace ductile::messaging
