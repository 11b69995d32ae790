#pragma once

#include <memory>
#include <optional>

#include "os/lifeline.hpp"
#include "runtime/agent_link.hpp"
#include "runtime/endpoint_set.hpp"
#include "runtime/reattach_test_mode.hpp"
#include "runtime/stall_probe.hpp"

namespace ductile::runtime {

/// The thread that answers the agent, whatever the program is doing. It runs none of the program's code,
/// takes none of its signals, and lasts as long as the process.
class ServiceThread : Pinned {
 public:
  ServiceThread(Process& process, const AgentLink& link, ReattachTestMode* test_mode);

 private:
  /// A round of quiescing that is under way. It holds the endpoints from Quiesce to Resume.
  struct Quiescence {
    explicit Quiescence(EndpointSet& endpoints) : locked(endpoints) {}

    LockedEndpoints locked;
    std::uint32_t number = 0;
    ProcessSet participants;
    bool is_draining = true;
    std::optional<transport::Traffic> reported;
  };

  [[noreturn]] void run();
  void serve_once();
  std::optional<os::Nanoseconds> time_to_next_duty() const;
  void handle(AgentLink::Incoming incoming);
  /// Acts on news of where processes are and how they are reached. It returns false if `handle` must still
  /// see the message.
  bool try_handle_hosts(control::ToRank& message);
  /// With the round's loan, or else a new one.
  void with_endpoints_locked(FunctionRef<void(LockedEndpoints&)> work);

  /// Null unless ports on the fabric may need this thread. A round polls them itself, or has stopped them.
  transport::AsyncPolling* polling() const;

  void quiesce(const control::Quiesce& order);
  void drain();
  void attach(const control::Attachment& attachment, os::Descriptor arena);
  void suspend(const control::Suspend& order, const os::Descriptor& shared_state);
  void end_quiescence();
  void raise_failure_events(const ProcessSet& processes);
  void note_failures(const control::Failed& news);
  void roll_back(const control::RollBack& order, os::Descriptor arena);
  void request_rollback();
  /// Once the job may outlive this process, it pays to hear of its death early.
  void offer_lifeline();
  void report_status();

  Process& process_;
  const AgentLink& link_;
  EndpointSet& endpoints_;
  ReattachTestMode* test_mode_;
  std::optional<Quiescence> quiescence_;
  StallProbe stall_probe_{process_};
  std::optional<os::Lifeline> lifeline_;
  /// While the program has yet to roll back.
  std::optional<os::Nanoseconds> next_rollback_request_;
  os::Nanoseconds rollback_request_interval_ = 0;
};

}  // namespace ductile::runtime
