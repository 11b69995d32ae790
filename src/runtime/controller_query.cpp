#include "runtime/controller_query.hpp"

#include <algorithm>

#include "messaging/wait.hpp"
#include "runtime/process.hpp"

namespace ductile::runtime {

ControllerQuery::ControllerQuery(Process& process, messaging::Endpoint& endpoint, control::Ask ask)
    : process_(process),
      endpoint_(endpoint),
      is_fetch_(std::holds_alternative<control::Fetch>(ask.question)),
      has_time_limit_(ask.nanoseconds.has_value()) {
  const AgentLink& agent = process.agent();
  ask.epoch = process.region().epoch();
  { const messaging::Access is_working(endpoint); }
  PendingQueries& pending_queries = process.pending_queries();
  {
    const std::lock_guard lock(pending_queries.mutex_);
    ask.ticket = ticket_ = control::Ticket{++pending_queries.tickets_};
    pending_queries.waiting_[ticket_] = this;
  }
  try {
    agent.send(std::move(ask));
  } catch (...) {
    const std::lock_guard lock(pending_queries.mutex_);
    pending_queries.waiting_.erase(ticket_);
    throw;
  }
}

ControllerQuery::~ControllerQuery() {
  PendingQueries& pending_queries = process_.pending_queries();
  std::unique_lock lock(pending_queries.mutex_);
  if (pending_queries.waiting_.erase(ticket_) > 0) {
    lock.unlock();
    withdraw();
  }
}

ControllerQuery& ControllerQuery::wait() {
  messaging::wait_until(endpoint_, [this] { return is_answered(); });
  return *this;
}

void ControllerQuery::withdraw() const {
  if (!is_answered()) {
    process_.tell(control::Withdraw{ticket_});
  }
}

control::Reply& ControllerQuery::reply() {
  if (const auto* refusal = std::get_if<control::Refusal>(&reply_)) {
    throw Error(refusal->error_class, refusal->reason);
  }
  return reply_;
}

void PendingQueries::deliver(control::Answer answer, os::Descriptor enclosed) {
  std::unique_lock lock(mutex_);
  const auto entry = waiting_.extract(answer.ticket);
  if (entry.empty()) {
    return;
  }
  messaging::Endpoint& endpoint = entry.mapped()->endpoint_;
  entry.mapped()->enclosed_ = std::move(enclosed);
  settle(*entry.mapped(), std::move(answer.reply));
  lock.unlock();
  endpoint.wake();
}

void PendingQueries::refuse_all(const Error& error) {
  const std::lock_guard lock(mutex_);
  for (const auto& [ticket, query] : std::exchange(waiting_, {})) {
    query->withdraw();
    settle(*query, control::Refusal{error.error_class(), error.what()});
    query->endpoint_.wake();
  }
}

void PendingQueries::give_up_fetches() {
  const std::lock_guard lock(mutex_);
  std::erase_if(waiting_, [](const auto& entry) {
    messaging::Endpoint& endpoint = entry.second->endpoint_;
    if (!entry.second->is_fetch_) {
      return false;
    }
    settle(*entry.second, control::Done{});
    endpoint.wake();
    return true;
  });
}

bool PendingQueries::has_timed_query() {
  const std::lock_guard lock(mutex_);
  return std::ranges::any_of(waiting_, [](const auto& entry) { return entry.second->has_time_limit_; });
}

void PendingQueries::settle(ControllerQuery& query, control::Reply reply) {
  query.reply_ = std::move(reply);
  query.is_answered_.store(true, std::memory_order_release);
}

}  // namespace ductile::runtime
