#include "runtime/endpoint_set.hpp"

#include <algorithm>
#include <utility>

namespace ductile::runtime {
namespace {

/// Returns whether the endpoint still had work in the last turn.
bool progress_for_some_turns(messaging::Endpoint& endpoint) {
  constexpr int most_turns = 16;
  int turns = 0;
  while (turns < most_turns && endpoint.async_progress()) {
    ++turns;
  }
  return turns == most_turns;
}

}  // namespace

EndpointSet::EndpointSet(ProcessId process, messaging::CreditPlan credit, messaging::EndpointOwner& owner,
                         std::shared_ptr<transport::Network> network)
    : process_(process),
      credit_(credit),
      owner_(owner),
      network_(std::move(network)),
      main_(add(EndpointIndex{0})) {}

messaging::Endpoint& EndpointSet::add(EndpointIndex index) {
  auto endpoint = std::make_unique<messaging::Endpoint>(Address{process_, index}, credit_, owner_);
  const std::lock_guard lock(mutex_);
  endpoint->attach(network_);
  if (failure_) {
    endpoint->fail(*failure_);
  }
  if (reports_entries_) {
    endpoint->report_entries();
  }
  return *endpoints_.emplace_back(std::move(endpoint));
}

std::vector<messaging::Endpoint*> EndpointSet::all() {
  const std::lock_guard lock(mutex_);
  std::vector<messaging::Endpoint*> all;
  all.reserve(endpoints_.size());
  for (const auto& endpoint : endpoints_) {
    all.push_back(endpoint.get());
  }
  return all;
}

os::Nanoseconds EndpointSet::poll_due_endpoints() {
  const std::lock_guard lock(mutex_);
  os::Nanoseconds next = os::never;
  for (const auto& endpoint : endpoints_) {
    os::Nanoseconds due = endpoint->due();
    if (due <= os::now()) {
      endpoint->lock().lock_for_long();
      progress_for_some_turns(*endpoint);
      endpoint->lock().unlock_after_long();
      // An endpoint that has failed stays due, and must not keep the service thread spinning.
      due = std::max(endpoint->due(), os::now() + async_progress_pause);
    }
    next = std::min(next, due);
  }
  return next;
}

LockedEndpoints::LockedEndpoints(EndpointSet& set) : set_(set), lock_(set.mutex_) {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->lock().lock_for_long();
  }
}

LockedEndpoints::~LockedEndpoints() {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->lock().unlock_after_long();
  }
}

bool LockedEndpoints::async_progress() {
  bool has_backlog = false;
  for (const auto& endpoint : set_.endpoints_) {
    has_backlog |= progress_for_some_turns(*endpoint);
  }
  set_.backlog_due_ = has_backlog ? os::now() + async_progress_pause : os::never;
  return has_backlog;
}

void LockedEndpoints::drain_frames_from(const ProcessSet& dead) {
  // A process that was given up with its host may still be sending. This many steps take in more frames than
  // a sender has credit for, even at one frame in each turn.
  constexpr int most_steps = 1 << 13;
  for (int step = 0; step < most_steps; ++step) {
    const std::uint64_t received = traffic(dead).received;
    if (!async_progress() || traffic(dead).received == received) {
      return;
    }
  }
}

transport::Traffic LockedEndpoints::traffic(const ProcessSet& among) const {
  transport::Traffic total;
  for (const auto& endpoint : set_.endpoints_) {
    total += endpoint->traffic(among);
  }
  return total;
}

void LockedEndpoints::set_quiescing(bool is_quiescing) {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->set_quiescing(is_quiescing);
  }
}

void LockedEndpoints::attach(const std::shared_ptr<transport::Network>& network) {
  const auto old = std::exchange(set_.network_, network);
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->attach(network);
  }
  old->close_remote();
}

void LockedEndpoints::forget_all_but(const ProcessSet& processes) {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->forget_all_but(processes);
  }
}

void LockedEndpoints::apply_failures() {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->apply_failures();
  }
  async_progress();
}

void LockedEndpoints::abandon_stalled() {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->abandon_stalled();
  }
}

void LockedEndpoints::wake() {
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->wake();
  }
}

void LockedEndpoints::fail(const Error& error) {
  set_.failure_ = error;
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->fail(error);
  }
}

void LockedEndpoints::revive() {
  set_.failure_.reset();
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->revive();
  }
}

void LockedEndpoints::report_entries() {
  set_.reports_entries_ = true;
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->report_entries();
  }
}

bool LockedEndpoints::is_unsettled() const {
  return std::ranges::any_of(set_.endpoints_, [](const auto& endpoint) { return endpoint->is_unsettled(); });
}

messaging::Endpoint* LockedEndpoints::find(EndpointIndex index) const {
  const auto found = std::ranges::find(set_.endpoints_, index,
                                       [](const auto& endpoint) { return endpoint->address().endpoint; });
  return found != set_.endpoints_.end() ? found->get() : nullptr;
}

void LockedEndpoints::require_working() const {
  if (set_.failure_) {
    throw Error(*set_.failure_);
  }
}

void LockedEndpoints::add_neighbour(JobNumber job, os::Descriptor arena) {
  if (!has_neighbour(job)) {
    set_.network_->add_neighbour(job, std::move(arena));
    for (const auto& endpoint : set_.endpoints_) {
      endpoint->renew_routes_to(job);
    }
  }
}

void LockedEndpoints::remove_neighbour(JobNumber job) {
  set_.network_->remove_neighbour(job);
  for (const auto& endpoint : set_.endpoints_) {
    endpoint->renew_routes_to(job);
  }
}

}  // namespace ductile::runtime
