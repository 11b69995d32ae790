// What one endpoint holds in a job of 10,000, once each of the others has flooded it over TCP. The others are
// real endpoints too, but only one exists at a time. tests/cluster/test_scale.py counts descriptors.

#include <gtest/gtest.h>
#include <malloc.h>

#include <deque>
#include <map>

#include "messaging/local_job.hpp"

namespace ductile::messaging {
namespace {

constexpr std::uint32_t hosts = 100;
constexpr std::uint32_t ranks_per_host = 100;
constexpr std::uint32_t ranks = hosts * ranks_per_host;

Bytes measure_heap() {
#if __GLIBC_PREREQ(2, 33)
  const auto heap = ::mallinfo2();
#else
  const auto heap = ::mallinfo();
#endif
  return heap.uordblks + heap.hblkhd;
}

class LargeJob final : EndpointOwner, transport::OutOfBand {
 public:
  LargeJob() {
    for (std::uint32_t rank = 0; rank < ranks; ++rank) {
      places_.append(HostId{rank / ranks_per_host});
    }
  }

  Endpoint& start(std::uint32_t rank) {
    const auto network = std::make_shared<transport::Network>(os::create_memory_file("ductile-test"),
                                                              ProcessId{rank}, std::nullopt);
    Endpoint& endpoint = endpoints_
                             .try_emplace(ProcessId{rank}, Address{ProcessId{rank}},
                                          CreditPlan::for_job(ranks), static_cast<EndpointOwner&>(*this))
                             .first->second;
    endpoint.attach(network);
    network->set_hosts(places_);
    network->open_remote({backend_}, *this);
    return endpoint;
  }

  void end(std::uint32_t rank) { endpoints_.erase(ProcessId{rank}); }

  void turn() {
    for (const auto& [from, to, bytes] : std::exchange(notes_, {})) {
      if (const auto found = endpoints_.find(to.process); found != endpoints_.end() && !bytes.empty()) {
        found->second.on_note(from, bytes);
      } else if (found == endpoints_.end() && endpoints_.contains(from.process)) {
        endpoints_.at(from.process).on_note_returned(to);
      }
    }
    for (auto& [process, endpoint] : endpoints_) {
      endpoint.async_progress();
    }
  }

 private:
  void nudge(ProcessId /*process*/) override {}
  void before_entry() override {}
  void end_job(const std::string& reason) override { throw Error(ErrorClass::intern, reason); }
  WaitRegistry& wait_registry() override { return wait_registry_; }
  const KnownFailures& failures() const override { return failures_; }
  void report_unreachable(ProcessId /*process*/, const std::string& reason) override { end_job(reason); }
  void report_fallback(const std::string& reason) override { end_job(reason); }
  void send_note(Address from, Address to, const std::string& bytes) override {
    notes_.emplace_back(from, to, bytes);
  }

  HostMap places_;
  std::shared_ptr<transport::Backend> backend_ = transport::load_plain_backend("127.0.0.1", ranks);
  KnownFailures failures_;
  WaitRegistry wait_registry_;
  std::map<ProcessId, Endpoint> endpoints_;
  std::vector<std::tuple<Address, Address, std::string>> notes_;
};

/// The rank sends to rank 0, which receives nothing, until it has no credit left and gets no more. This
/// returns the number of its frames.
std::uint64_t flood(LargeJob& job, std::uint32_t rank) {
  constexpr int turns_of_silence = 4;
  static std::array<std::byte, kibibyte> bytes;
  std::deque<Send> sends;
  Endpoint& sender = job.start(rank);
  std::uint64_t frames = 0;
  for (int silence = 0; silence < turns_of_silence || frames == 0; job.turn()) {
    while (sends.empty() || sends.back().is_complete()) {
      Send& send = sends.emplace_back();
      send.destination = LocalJob::address(0);
      send.envelope = {ContextId{4}, static_cast<Rank>(rank), 0};
      send.buffer = {bytes.data(), bytes.size()};
      Access(sender)->start(send);
    }
    const std::uint64_t earlier = std::exchange(frames, sender.traffic(ProcessSet::only(ProcessId{0})).sent);
    silence = frames == earlier ? silence + 1 : 0;
  }
  job.end(rank);
  return frames;
}

TEST(Scale, AnEndpointThatTenThousandPeersFloodHoldsUnder64MiB) {
  LargeJob job;
  const Bytes heap_before = measure_heap();
  Endpoint& flooded = job.start(0);
  std::uint64_t frames = 0;
  for (std::uint32_t rank = ranks_per_host; rank < ranks; ++rank) {
    frames += flood(job, rank);
  }
  EXPECT_EQ(flooded.traffic(ProcessSet::whole_job({})).received, frames);
  RecordProperty("KiB", static_cast<int>((measure_heap() - heap_before) / kibibyte));
  EXPECT_LT(measure_heap() - heap_before, 64 * mebibyte);
}

}  // namespace
}  // namespace ductile::messaging
