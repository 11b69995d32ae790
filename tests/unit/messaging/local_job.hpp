#pragma once

#include <unistd.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "messaging/access.hpp"
#include "messaging/endpoint.hpp"
#include "os/shared_memory.hpp"
#include "transport/backends.hpp"
#include "transport/network.hpp"

namespace ductile::messaging {

/// A job whose processes are endpoints of this one, over the real transports. One thread can drive them all,
/// in whatever order a test likes.
class LocalJob final : EndpointOwner, transport::OutOfBand {
 public:
  explicit LocalJob(Rank size, CreditPlan credit = {2 * credit_batch}) {
    for (Rank rank = 0; rank < size; ++rank) {
      endpoints_.push_back(
          std::make_unique<Endpoint>(address(rank), credit, static_cast<EndpointOwner&>(*this)));
    }
    attach();
  }

  static Address address(Rank rank) { return {ProcessId{static_cast<std::uint32_t>(rank)}}; }
  Rank size() const { return static_cast<Rank>(endpoints_.size()); }
  Endpoint& operator[](Rank rank) { return *endpoints_[rank]; }

  void carry_notes() {
    for (const auto& carry : std::exchange(notes_, {})) {
      carry();
    }
  }

  /// Makes progress everywhere until nothing more happens.
  void settle() {
    for (bool happened = true; happened;) {
      carry_notes();
      happened = is_on_hosts_ && is_under_way();
      for (const auto& endpoint : endpoints_) {
        happened |= endpoint->is_waiting_for_pool();
        happened |= Access(*endpoint)->progress();
      }
    }
  }

  /// Quiesces, detaches, and attaches over the next transport: shared memory, byte streams, and
  /// TCP if that is included.
  void switch_transport() {
    set_quiescing(true);
    do {
      for (const auto& endpoint : endpoints_) {
        endpoint->async_progress();
      }
    } while (!is_drained());
    ++generation_;
    attach();
    set_quiescing(false);
  }

  /// Adds TCP to the transports of `switch_transport`. TCP connects only while the test calls `carry_notes`.
  void include_tcp() { transports_ = 3; }

  /// Gives the endpoints the small rings and pools of a crowded host.
  void pretend_ranks_on_host(std::uint32_t ranks) {
    ranks_on_host_ = ranks;
    attach();
  }

  transport::Network& network(Rank rank) { return *networks_[rank]; }

  /// Tells a rank that the odd ranks are on one host and the even on another, and how to reach them.
  void place_on_hosts(Rank rank) {
    static const auto backend = transport::load_plain_backend("127.0.0.1", 0);
    HostMap hosts;
    for (Rank other = 0; other < size(); ++other) {
      hosts.append(HostId{static_cast<std::uint32_t>(other % 2)});
    }
    network(rank).set_hosts(hosts);
    network(rank).open_remote({backend}, *this);
    is_on_hosts_ = true;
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
    notes_.emplace_back([this, from, to, bytes] {
      bytes.empty() ? void() : endpoints_[number(to.process)]->on_note(from, bytes);
    });
  }

  bool is_drained() const {
    transport::Traffic total;
    for (const auto& endpoint : endpoints_) {
      total += endpoint->traffic(ProcessSet::whole_job({}));
    }
    return total.sent == total.received;
  }

  bool is_under_way() const {
    return !is_drained() ||
           std::ranges::any_of(endpoints_, [](const auto& endpoint) { return endpoint->due() != os::never; });
  }

  void set_quiescing(bool is_quiescing) {
    for (const auto& endpoint : endpoints_) {
      endpoint->set_quiescing(is_quiescing);
    }
  }

  void attach() {
    const os::Descriptor arena = os::create_memory_file("ductile-test");
    std::optional<std::string> stream_name;
    if (generation_ % transports_ == 1) {
      stream_name = "ductile-test/" + std::to_string(::getpid()) + "." + std::to_string(generation_);
    }
    networks_.clear();
    notes_.clear();
    is_on_hosts_ = false;
    for (Rank rank = 0; rank < size(); ++rank) {
      endpoints_[rank]->attach(networks_.emplace_back(
          std::make_shared<transport::Network>(arena.duplicate(), address(rank).process, stream_name)));
      network(rank).set_budget({ProcessId{}, ranks_on_host_});
      if (generation_ % transports_ == 2) {
        place_on_hosts(rank);
      }
    }
  }

  KnownFailures failures_;
  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  std::vector<std::shared_ptr<transport::Network>> networks_;
  std::vector<std::function<void()>> notes_;
  bool is_on_hosts_ = false;
  std::uint32_t ranks_on_host_ = 1;
  unsigned transports_ = 2;
  unsigned generation_ = 0;
  WaitRegistry wait_registry_;
};

}  // namespace ductile::messaging
