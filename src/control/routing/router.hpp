#pragma once

#include <map>
#include <set>

#include "base/function_ref.hpp"
#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Stands between the controller and the agents, and knows which host has which process.
class Router {
 public:
  /// Calls back with each host whose agent is to carry out the action. Most actions are for none.
  void route(const Action& action, FunctionRef<void(HostId)> send);

  /// Whether the controller is to hear an agent's event. A process that has moved is the same incarnation,
  /// and the end of its old self must not count.
  bool admit(HostId from, const Event& event);

  /// The hosts that have an agent.
  const std::set<HostId>& hosts() const { return hosts_; }
  void open(HostId host) { hosts_.insert(host); }

 private:
  void send_to_host_of(ProcessId process, FunctionRef<void(HostId)> send) const;
  void unseat(ProcessId process);
  void close(HostId host);

  std::set<HostId> hosts_{home_host};
  std::map<ProcessId, std::pair<HostId, Incarnation>> seats_;
  std::set<std::pair<HostId, ProcessId>> by_host_;
  std::optional<JobNumber> job_;
};

}  // namespace ductile::control
