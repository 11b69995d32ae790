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
  /// The process's part in quiescing the job. It keeps the endpoints locked from Quiesce to Resume.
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
  /// Uses the locks of the quiescence, if one is under way, and else takes them.
  void with_endpoints_locked(FunctionRef<void(LockedEndpoints&)> work);

  /// Null unless channels to other hosts may need this thread. A quiescence polls them itself, or has stopped
  /// them.
  transport::AsyncPolling* polling() const;

  void quiesce(const control::Quiesce& order);
  void drain();
  void attach(const control::Attachment& attachment, os::Descriptor arena);
  void suspend(const control::Suspend& order, const os::Descriptor& shared_state);
  void end_quiescence();
  void raise_failure_events(const ProcessSet& processes);
  void note_failures(const control::Failed& news);
  void note_revocation(messaging::ContextId context);
  void roll_back(const control::RollBack& order, os::Descriptor arena);
  void request_rollback();
  /// Gives the agent a lifeline, by which it hears of this process's death sooner than by the socket. That
  /// pays once the job can survive the death.
  void offer_lifeline();
  void report_status();

  Process& process_;
  const AgentLink& link_;
  EndpointSet& endpoints_;
  ReattachTestMode* test_mode_;
  std::optional<Quiescence> quiescence_;
  StallProbe stall_probe_{process_};
  std::optional<os::Lifeline> lifeline_;
  /// Set while the program has yet to roll back.
  std::optional<os::Nanoseconds> next_rollback_request_;
  os::Nanoseconds rollback_request_interval_ = 0;
};

}  // namespace ductile::runtime
