#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "messaging/endpoint.hpp"
#include "transport/network.hpp"

namespace ductile::runtime {

/// How long an endpoint that still has work is left unlocked, so that the program can get in.
inline constexpr os::Nanoseconds async_progress_pause = 100 * os::microsecond;

/// A process's endpoints, and the network to which they are attached.
class EndpointSet {
 public:
  EndpointSet(ProcessId process, messaging::CreditPlan credit, messaging::EndpointOwner& owner,
              std::shared_ptr<transport::Network> network);

  /// The endpoint that every process has.
  messaging::Endpoint& main() { return main_; }

  /// A new endpoint, in the state of the others, that lasts as long as the process. Others may send to it
  /// once this has returned. Any thread may call it.
  messaging::Endpoint& add(EndpointIndex index);

  std::vector<messaging::Endpoint*> all();

  /// Makes progress on each endpoint whose channels to other hosts are due, locking one at a time. It returns
  /// when the next one is due.
  os::Nanoseconds poll_due_endpoints();

  /// When the service thread must call LockedEndpoints::async_progress again, because the last call left work
  /// undone. Otherwise it is os::never.
  os::Nanoseconds backlog_due() const { return backlog_due_; }

  /// Only the thread that calls LockedEndpoints::attach may use it.
  transport::Network& network() { return *network_; }

 private:
  friend class LockedEndpoints;

  ProcessId process_;
  messaging::CreditPlan credit_;
  messaging::EndpointOwner& owner_;
  std::mutex mutex_;
  std::shared_ptr<transport::Network> network_;
  std::optional<Error> failure_;
  bool reports_entries_ = false;
  std::atomic<os::Nanoseconds> backlog_due_{os::never};
  std::vector<std::unique_ptr<messaging::Endpoint>> endpoints_;
  messaging::Endpoint& main_;
};

/// Holds the locks of all endpoints: no thread of the program is inside one, or gets in, while this lives. It
/// must be destroyed on the thread that made it.
class LockedEndpoints : Pinned {
 public:
  explicit LockedEndpoints(EndpointSet& set);
  ~LockedEndpoints();

  /// Makes a bounded amount of progress, since peers may send without end. It returns whether work is left,
  /// and sets the set's backlog_due to match.
  bool async_progress();
  /// Makes progress until all that these processes sent before they died has been taken in.
  void drain_frames_from(const ProcessSet& dead);

  /// These call messaging::Endpoint's functions of the same names on each endpoint. apply_failures then makes
  /// progress.
  transport::Traffic traffic(const ProcessSet& among) const;
  void set_quiescing(bool is_quiescing);
  void attach(const std::shared_ptr<transport::Network>& network);
  void forget_all_but(const ProcessSet& processes);
  void apply_failures();
  void abandon_stalled();
  void wake();
  void fail(const Error& error);
  void revive();
  void report_entries();
  bool is_unsettled() const;

  /// Null if the process has no such endpoint.
  messaging::Endpoint* find(EndpointIndex index) const;

  /// Throws the error with which the endpoints have failed, if they have.
  void require_working() const;

  bool has_neighbour(JobNumber job) const { return set_.network_->has_neighbour(job); }
  bool has_remote_access() const { return set_.network_->remote() != nullptr; }
  std::weak_ptr<transport::Network> network() const { return set_.network_; }
  void add_neighbour(JobNumber job, os::Descriptor arena);
  void remove_neighbour(JobNumber job);

 private:
  EndpointSet& set_;
  std::lock_guard<std::mutex> lock_;
};

}  // namespace ductile::runtime
