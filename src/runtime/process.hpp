#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/controller_query.hpp"
#include "runtime/endpoint_set.hpp"
#include "runtime/job_event.hpp"
#include "runtime/job_membership.hpp"
#include "runtime/other_hosts.hpp"
#include "runtime/outdated_rounds.hpp"
#include "runtime/process_locations.hpp"
#include "runtime/reinit_region.hpp"
#include "runtime/service_thread.hpp"
#include "runtime/store_client.hpp"

namespace ductile::runtime {

/// This process as a member of its job. It is made when MPI is first needed and lasts until the process ends,
/// since a session may be opened at any time.
class Process final : messaging::EndpointOwner {
 public:
  explicit Process(JobEventListener& listener);

  ProcessId id() const { return membership_.process; }
  const control::Welcome& welcome() const { return membership_.welcome; }
  EndpointSet& endpoints() { return endpoints_; }
  ProcessLocations& locations() { return locations_; }
  OtherHosts& other_hosts() { return other_hosts_; }
  ReinitRegion& region() { return region_; }
  PendingQueries& pending_queries() { return pending_queries_; }
  StoreClient& store() { return store_; }
  OutdatedRounds& outdated_rounds() { return outdated_rounds_; }
  messaging::KnownFailures& failures() { return failures_; }
  const messaging::KnownFailures& failures() const override { return failures_; }

  /// A program that was started without mpiexec has no agent until it first needs one.
  bool has_agent() const { return link_.load() != nullptr; }
  const AgentLink& agent();
  /// Sends a message to the agent, or does nothing if there is none.
  void tell(const control::FromRank& message) const;

  /// Whether the program has more than one thread.
  bool has_several_threads() const;

  /// Revokes a context, here at once and then in these processes. It throws if the endpoints have failed.
  void revoke(messaging::ContextId context, ProcessSet processes);
  /// Lets this process send to those of another job.
  void connect_to_job(JobNumber job);
  /// The host whose agent can pass something on to that process, if that is known yet.
  std::optional<HostId> host_towards(ProcessId process) const;

  void nudge(ProcessId process) override;

  /// Raises an event of the tool interface. Any thread may call it, whatever locks it holds.
  void raise_event(const JobEvent& news) { listener_.on_event(news); }

  /// Ends the whole job.
  [[noreturn]] void abort(int status, const std::string& reason);
  /// Ends the process because its agent has gone. No rank outlives its job.
  [[noreturn]] void exit_with_agent() const;

 private:
  void serve();
  void before_entry() override { test_mode_->before_call(); }
  void end_job(const std::string& reason) override { abort(1, reason); }
  messaging::WaitRegistry& wait_registry() override { return wait_registry_; }

  JobEventListener& listener_;
  JobMembership membership_;
  ProcessLocations locations_{membership_.welcome.placed};
  messaging::WaitRegistry wait_registry_;
  messaging::KnownFailures failures_;
  OtherHosts other_hosts_{*this, membership_.welcome.attachment.generation};
  EndpointSet endpoints_;
  ReinitRegion region_{*this};
  PendingQueries pending_queries_;
  StoreClient store_{*this};
  OutdatedRounds outdated_rounds_;
  std::unique_ptr<ReattachTestMode> test_mode_;
  std::mutex adoption_;
  std::atomic<const AgentLink*> link_{nullptr};
  std::atomic<int> last_status_{1};
  std::optional<ServiceThread> service_;
};

/// Prints the reason and ends a process that has no agent to report it.
[[noreturn]] void abort_alone(int status, const std::string& reason);

}  // namespace ductile::runtime
