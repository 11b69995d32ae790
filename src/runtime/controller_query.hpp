#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "control/protocol/link_messages.hpp"
#include "messaging/endpoint.hpp"

namespace ductile::runtime {

class Process;

/// A question to the controller, from its sending until its reply has been read. Destroying it before the
/// answer withdraws it. Its caller holds no Access.
class ControllerQuery : Pinned {
 public:
  /// The answer wakes the threads that wait on `endpoint`. The constructor throws if that endpoint has
  /// failed.
  ControllerQuery(Process& process, messaging::Endpoint& endpoint, control::Ask ask);
  ~ControllerQuery();

  /// Any thread may ask.
  bool is_answered() const { return is_answered_.load(std::memory_order_acquire); }
  ControllerQuery& wait();
  /// Takes the question back. An answer still comes soon, and is Withdrawn if the controller had not yet
  /// acted on the question.
  void withdraw() const;

  /// These may be called once the query is answered. `reply` throws if the controller has refused.
  control::Reply& reply();
  template <class Expected>
  Expected& reply() {
    return std::get<Expected>(reply());
  }
  bool was_withdrawn() const { return std::holds_alternative<control::Withdrawn>(reply_); }
  os::Descriptor take_enclosed() { return std::move(enclosed_); }

 private:
  friend class PendingQueries;

  Process& process_;
  messaging::Endpoint& endpoint_;
  control::Ticket ticket_{};
  bool is_fetch_;
  bool has_time_limit_;
  std::atomic<bool> is_answered_{false};
  control::Reply reply_;
  os::Descriptor enclosed_;
};

/// The queries that wait for their answers.
class PendingQueries : Pinned {
 public:
  // For the service thread.
  void deliver(control::Answer answer, os::Descriptor enclosed);
  /// Withdraws all queries, and has them fail with that error.
  void refuse_all(const Error& error);
  /// Ends the queries for store data from other hosts. A restored process has a new agent, which knows
  /// nothing of what the old one was fetching.
  void give_up_fetches();
  /// Whether a query has a time limit, and so will be answered even if no other rank acts.
  bool has_timed_query();

 private:
  friend class ControllerQuery;

  static void settle(ControllerQuery& query, control::Reply reply);

  std::mutex mutex_;
  std::map<control::Ticket, ControllerQuery*> waiting_;
  std::uint64_t tickets_ = 0;
};

}  // namespace ductile::runtime
