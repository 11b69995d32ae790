#pragma once

#include <list>
#include <map>
#include <optional>

#include "control/protocol/asker.hpp"
#include "launcher/agent/rank_links.hpp"

namespace ductile::launcher {

/// The launcher's connections with the launchers of the user's other jobs on this host.
///
/// The launcher that connects, the *caller*, acts as a rank of the *callee*: it says Hello with its job's
/// first id, and passes on its ranks' questions, notes and nudges, from whichever host. It hears the answers,
/// the other job's failures, and VisitedJobEnded if that job ends well.
class OtherJobLinks : Pinned {
 public:
  /// The rank of this job that has sent a question or a note.
  struct Requester {
    HostId host{};
    control::Incarnation who;
  };

  struct Handlers {
    EventHandler emit;
    std::function<void(const Requester&, const control::ToRank&, PacketChannel::Enclosure)> tell;
    /// Gets the address from which a visited job reaches its other hosts.
    std::function<void(const std::string&)> offer_address;
  };

  /// `claim` holds the job's number, and may be empty. The handlers may only call `set_address`.
  OtherJobLinks(EventLoop& loop, JobNumber own, os::Descriptor claim, Handlers handlers);

  /// Visiting jobs that have no fabric address of their own get this one.
  void set_address(std::string address) { address_ = std::move(address); }

  /// Takes what a rank has said if it is meant for other jobs, and says whether it was.
  bool try_to_relay(HostId host, const control::Said& said);
  /// Sends the message to the launcher of a process of another job.
  void answer(ProcessId process, const control::ToRank& message, PacketChannel::Enclosure enclosed);
  void tell_all(const control::ToRank& message);

 private:
  struct Caller {
    std::optional<PacketChannel> channel;
    std::optional<JobNumber> job;
  };

  struct Relayed {
    Requester requester;
    control::Ticket ticket{};
    std::optional<Timer> deadline;
  };

  struct Callee {
    std::optional<PacketChannel> channel;
    /// The open questions, by the tickets that they have on this connection.
    std::map<control::Ticket, Relayed> relayed;
    std::map<ProcessId, Requester> note_senders;
    bool is_visited = false;
    bool has_ended_well = false;
  };

  void accept();
  void serve(std::list<Caller>::iterator caller);
  /// These two return whether the connection goes on.
  bool hear(Caller& caller, const os::Packet& packet);
  bool hear(Callee& callee, os::Packet& packet);

  void relay(const Requester& requester, control::Ask ask);
  void relay(const Requester& requester, const control::SendNote& request);
  bool try_to_withdraw(control::Incarnation who, control::Ticket ticket);
  /// Connects to the job if need be. Returns null if no such job answers.
  Callee* reach(JobNumber job);
  void serve(JobNumber job);
  void refuse(const Requester& requester, control::Ticket ticket, const char* reason);

  EventLoop& loop_;
  JobNumber own_;
  Handlers handlers_;
  std::string address_;
  os::Descriptor listener_;
  std::optional<DescriptorWatch> listener_watch_;
  std::list<Caller> callers_;
  std::map<JobNumber, Callee> callees_;
  std::uint64_t tickets_ = 0;
};

}  // namespace ductile::launcher
