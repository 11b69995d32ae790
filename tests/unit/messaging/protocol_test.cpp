#include <gtest/gtest.h>

#include <deque>
#include <random>

#include "messaging/local_job.hpp"

namespace ductile::messaging {
namespace {

constexpr ContextId context{4};

std::vector<std::byte> pattern(Bytes size, unsigned seed) {
  std::vector<std::byte> bytes(size);
  for (Bytes index = 0; index < size; index += 7) {
    bytes[index] = static_cast<std::byte>(index / 7 + seed);
  }
  return bytes;
}

struct Sending {
  Sending(LocalJob& job, Rank from, Rank to, Tag tag, std::vector<std::byte> data,
          SendMode mode = SendMode::standard)
      : bytes(std::move(data)) {
    send.destination = LocalJob::address(to);
    send.envelope = {context, from, tag};
    send.buffer = {bytes.data(), bytes.size()};
    send.mode = mode;
    const Access endpoint(job[from]);
    if (mode == SendMode::synchronous || !endpoint->try_send(send.destination, send.envelope, send.buffer)) {
      endpoint->start(send);
    }
  }

  std::vector<std::byte> bytes;
  Send send;
};

struct Receiving {
  Receiving(LocalJob& job, Rank at, Rank from, Tag tag, Bytes room) : bytes(room) {
    receive.envelope = {context, from, tag};
    receive.buffer = {bytes.data(), bytes.size()};
    Access(job[at])->start(receive);
  }

  std::vector<std::byte> bytes;
  Receive receive;
};

TEST(Protocol, AMessageTakesTheFirstReceiveThatAdmitsIt) {
  LocalJob job(2);
  const Receiving other_tag(job, 1, 0, 9, 1);
  const Receiving wildcard(job, 1, any_source, 5, 1);
  const Receiving exact(job, 1, 0, 5, 1);
  const Receiving anything(job, 1, any_source, any_tag, 1);
  std::deque<Sending> sends;
  for (const unsigned seed : {1, 2, 3}) {
    sends.emplace_back(job, 0, 1, 5, pattern(1, seed));
  }
  sends.emplace_back(job, 0, 1, 9, pattern(1, 4));
  job.settle();
  EXPECT_EQ(wildcard.bytes, pattern(1, 1));
  EXPECT_EQ(exact.bytes, pattern(1, 2));
  EXPECT_EQ(anything.bytes, pattern(1, 3));
  EXPECT_EQ(other_tag.bytes, pattern(1, 4));
}

TEST(Protocol, ASenderRunsOutOfCreditAndGetsItBack) {
  LocalJob job(2);
  std::deque<Sending> sends;
  do {
    sends.emplace_back(job, 0, 1, 0, pattern(1000, sends.size()));
    job.settle();
  } while (sends.back().send.is_complete());
  EXPECT_EQ(sends.size(), 2 * credit_batch / cost_of(1000) + 1);

  for (const Sending& sent : sends) {
    const Receiving receiving(job, 1, 0, 0, 1000);
    job.settle();
    ASSERT_EQ(receiving.bytes, sent.bytes);
  }
  EXPECT_TRUE(Sending(job, 0, 1, 0, pattern(1000, 0)).send.is_complete());
}

TEST(Protocol, InALargeJobSendersBorrowCreditUpToTheReceiversReserve) {
  constexpr CreditPlan plan{kibibyte, 600 * kibibyte};
  constexpr Bytes size = 20'000;
  LocalJob job(5, plan);
  job.include_tcp();
  for (int round = 0; round < 6; ++round, job.switch_transport()) {
    std::deque<Sending> sends;
    Bytes buffered = 0;
    for (Rank turn = 0; turn < 4; ++turn) {
      const Rank sender = 1 + (round + turn) % 4;
      do {
        sends.emplace_back(job, sender, 0, 0, pattern(size, sends.size()));
        job.settle();
        buffered += sends.back().send.is_complete() ? cost_of(size) : 0;
      } while (sends.back().send.is_complete());
      // What others have borrowed earlier leaves the first sender at least half.
      EXPECT_GE(buffered + 2 * size, plan.reserve / 2);
    }
    EXPECT_LE(buffered, 4 * plan.per_peer + plan.reserve);
    for (const Sending& sent : sends) {
      const Receiving receiving(job, 0, sent.send.envelope.source, 0, size);
      job.settle();
      ASSERT_EQ(receiving.bytes, sent.bytes);
    }
  }
}

TEST(Protocol, CreditBoundsAReceiversMemoryInAJobOfAnySize) {
  for (const std::uint32_t size : {1, 2, 256, 257, 10'000, 131'072}) {
    const CreditPlan plan = CreditPlan::for_job(size);
    EXPECT_LE(size * plan.per_peer + plan.reserve, (size <= 256 ? 128 : 40) * mebibyte);
  }
}

TEST(Protocol, AReaderThatHoldsTheWholePoolStallsNobodyElse) {
  LocalJob job(3, {8 * mebibyte});
  std::deque<Sending> to_the_idle;
  for (unsigned index = 0; index < 200; ++index) {
    to_the_idle.emplace_back(job, 0, 1 + index % 2, 0, pattern(3000, index));
  }
  const Sending sending(job, 0, 0, 1, pattern(mebibyte, 1));
  const Receiving receiving(job, 0, 0, 1, mebibyte);
  while (Access(job[0])->progress()) {
  }
  EXPECT_TRUE(receiving.receive.is_complete());
  EXPECT_EQ(receiving.bytes, sending.bytes);
  job.settle();
}

TEST(Protocol, ARendezvousIsCancelledUnlessItWasMatched) {
  LocalJob job(2);
  Sending unmatched(job, 0, 1, 1, pattern(8, 1), SendMode::synchronous);
  Sending matched(job, 0, 1, 2, pattern(8, 2), SendMode::synchronous);
  const Receiving receiving(job, 1, 0, 2, 8);
  Access(job[0])->cancel(unmatched.send);
  Access(job[0])->cancel(matched.send);
  job.settle();
  EXPECT_TRUE(unmatched.send.is_complete() && unmatched.send.was_cancelled());
  EXPECT_TRUE(matched.send.is_complete() && !matched.send.was_cancelled());
  EXPECT_EQ(receiving.bytes, matched.bytes);
  EXPECT_EQ(Access(job[1])->find_message({context, any_source, any_tag}), nullptr);
}

TEST(Protocol, AFailedEndpointTouchesNoBuffer) {
  LocalJob job(2);
  const Receiving receiving(job, 1, 0, 0, 8);
  const Sending sending(job, 0, 1, 0, pattern(8, 1));
  job[1].fail({ErrorClass::proc_failed, "gone"});
  EXPECT_THROW(Access{job[1]}, Error);
  job[1].revive();
  job.settle();
  EXPECT_EQ(receiving.bytes, std::vector<std::byte>(8));
}

/// A long message whose direct copy has been opened, and of which the receiver has read the first piece.
class DirectCopy : public testing::Test {
 protected:
  DirectCopy() {
    progress(1);
    EXPECT_TRUE(receiving.bytes.front() == sending.bytes.front() && receiving.bytes != sending.bytes);
  }

  bool progress(Rank rank) { return Access(job[rank])->progress(); }
  void progress_alone(Rank rank) {
    while (progress(rank)) {
    }
  }

  LocalJob job{2};
  Receiving receiving{job, 1, 0, 0, 4 * mebibyte};
  Sending sending{job, 0, 1, 0, pattern(4 * mebibyte, 1)};
};

TEST_F(DirectCopy, TheReceiverFinishesAlone) {
  progress_alone(1);
  EXPECT_TRUE(receiving.receive.is_complete() && receiving.bytes == sending.bytes);
  progress_alone(0);
  EXPECT_TRUE(sending.send.is_complete());
}

TEST_F(DirectCopy, TheSenderFinishesAlone) {
  progress_alone(0);
  EXPECT_TRUE(sending.send.is_complete() && receiving.bytes == sending.bytes);
  job.switch_transport();
  job.settle();
  EXPECT_TRUE(receiving.receive.is_complete());
}

TEST_F(DirectCopy, ItGoesOnOverAnotherTransport) {
  progress(0);
  job.switch_transport();
  job.settle();
  EXPECT_TRUE(sending.send.is_complete() && receiving.receive.is_complete());
  EXPECT_TRUE(receiving.bytes == sending.bytes);
}

TEST_F(DirectCopy, TheSenderWritesNothingIntoAReceiverThatHasFailed) {
  progress(0);
  job[1].fail({ErrorClass::proc_failed, "gone"});
  const std::vector<std::byte> before = receiving.bytes;
  progress_alone(0);
  EXPECT_TRUE(receiving.bytes == before && !sending.send.is_complete());
  job[0].fail({ErrorClass::proc_failed, "gone"});
}

TEST_F(DirectCopy, TheBufferOfASenderThatHasFailedIsNotTakenForTheMessage) {
  job[0].fail({ErrorClass::proc_failed, "gone"});
  std::ranges::fill(sending.bytes, std::byte{3});
  progress_alone(1);
  EXPECT_FALSE(receiving.receive.is_complete());
  job[1].fail({ErrorClass::proc_failed, "gone"});
}

TEST(Protocol, AMessageWaitsUntilItsReceiversHostIsKnown) {
  LocalJob job(2);
  HostMap only_the_first;
  only_the_first.append(home_host);
  job.network(0).set_hosts(only_the_first);
  const Receiving receiving(job, 1, 0, 0, 8);
  const Sending sending(job, 0, 1, 0, pattern(8, 1));
  job.settle();
  EXPECT_FALSE(sending.send.is_complete() || receiving.receive.is_complete());
  job.place_on_hosts(0);
  job.place_on_hosts(1);
  Access(job[0])->progress();
  job.settle();
  EXPECT_EQ(receiving.bytes, sending.bytes);
  EXPECT_FALSE(job[0].shares_memory_with(LocalJob::address(1).process));
}

TEST(Protocol, AFailedEndpointTouchesNoBufferThatAnotherHostWasFilling) {
  LocalJob job(2);
  job.place_on_hosts(0);
  job.place_on_hosts(1);
  Receiving receiving(job, 1, 0, 0, 16 * mebibyte);
  const Sending sending(job, 0, 1, 0, pattern(16 * mebibyte, 1));
  while (receiving.bytes[0] == std::byte{0}) {
    job.carry_notes();
    job[0].async_progress();
    job[1].async_progress();
  }
  job[1].fail({ErrorClass::proc_failed, "gone"});
  const std::vector<std::byte> before = receiving.bytes;
  job[1].revive();
  for (int turn = 0; turn < 100; ++turn) {
    job[0].async_progress();
    job[1].async_progress();
  }
  EXPECT_TRUE(receiving.bytes == before && before != sending.bytes);
  job[0].fail({ErrorClass::proc_failed, "gone"});
}

struct Counter final : Task, ProgressTimer {
  bool advance() override { return ++calls < 0; }
  void on_timer() override { ++calls; }

  int calls = 0;
};

TEST(Protocol, AsyncProgressAdvancesOnlyTasksThatAllowItAndNoneWhileQuiescing) {
  LocalJob job(1);
  Counter ordinary;
  Counter unattended;
  unattended.allows_async_progress = true;
  for (Task* task : {&ordinary, &unattended}) {
    Operation step;
    step.task = task;
    job[0].complete(step);
  }
  job[0].set_quiescing(true);
  EXPECT_FALSE(job[0].async_progress());
  job[0].set_quiescing(false);
  EXPECT_TRUE(job[0].async_progress());
  EXPECT_EQ(ordinary.calls, 0);
  EXPECT_EQ(unattended.calls, 1);
  job.settle();
  EXPECT_EQ(ordinary.calls, 1);
}

TEST(Protocol, ATimerFiresOnceAfterItsTime) {
  LocalJob job(1);
  Counter due;
  Counter distant;
  job[0].set_timer(distant, os::now() + 3600 * os::second);
  job[0].set_timer(due, os::now() - 1);
  job.settle();
  job.settle();
  EXPECT_EQ(due.calls, 1);
  EXPECT_EQ(distant.calls, 0);
  job[0].fail({ErrorClass::proc_failed, "gone"});
  EXPECT_FALSE(distant.ProgressTimer::is_linked());
}

/// Random sends and receives on three ranks, with progress and changes of transport at random moments. The
/// receives name their source, so the n-th of a pair must get the n-th message, cut to its room.
class RandomTraffic {
 public:
  explicit RandomTraffic(unsigned seed) : random_(seed) {
    job_.include_tcp();
    job_.pretend_ranks_on_host(seed % 2 == 0 ? ranks : 256);
  }

  void step() {
    const Rank from = below(ranks);
    const Rank to = below(ranks);
    const unsigned choice = below(100);
    if (choice < 25) {
      send(from, to);
    } else if (choice < 50) {
      receive(from, to);
    } else if (choice < 98) {
      job_.carry_notes();
      Access(job_[from])->progress();
    } else {
      job_.switch_transport();
    }
  }

  void finish_and_check(Rank from, Rank to) {
    auto& [sends, receives] = pairs_[from * ranks + to];
    while (sends.size() != receives.size()) {
      sends.size() < receives.size() ? send(from, to) : receive(from, to);
    }
    job_.settle();
    for (std::size_t index = 0; index < sends.size(); ++index) {
      const Receiving& got = receives[index];
      ASSERT_TRUE(sends[index].send.is_complete() && got.receive.is_complete());
      ASSERT_EQ(got.receive.message_size(), sends[index].bytes.size());
      auto expected = sends[index].bytes;
      expected.resize(got.bytes.size());
      ASSERT_TRUE(got.bytes == expected);
    }
  }

  static constexpr Rank ranks = 3;

 private:
  struct Pair {
    std::deque<Sending> sends;
    std::deque<Receiving> receives;
  };

  unsigned below(unsigned limit) { return random_() % limit; }
  Bytes random_size() { return below(2U << below(19)); }

  void send(Rank from, Rank to) {
    const SendMode mode = below(8) == 0 ? SendMode::synchronous : SendMode::standard;
    pairs_[from * ranks + to].sends.emplace_back(job_, from, to, 0, pattern(random_size(), random_()), mode);
  }

  void receive(Rank from, Rank to) {
    const Bytes room = below(4) == 0 ? random_size() : 512 * kibibyte;
    pairs_[from * ranks + to].receives.emplace_back(job_, to, from, below(2) == 0 ? any_tag : 0, room);
  }

  std::mt19937 random_;
  std::array<Pair, ranks * ranks> pairs_;
  LocalJob job_{ranks};
};

TEST(Protocol, RandomTrafficArrivesWholeAndInOrderAcrossChangesOfTransport) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomTraffic traffic(seed);
    for (int step = 0; step < 500; ++step) {
      traffic.step();
    }
    for (Rank pair = 0; pair < RandomTraffic::ranks * RandomTraffic::ranks; ++pair) {
      traffic.finish_and_check(pair / RandomTraffic::ranks, pair % RandomTraffic::ranks);
    }
  }
}

}  // namespace
}  // namespace ductile::messaging
