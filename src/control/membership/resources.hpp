#pragma once

#include <string>
#include <vector>

#include "control/core/outbox.hpp"

namespace ductile::control {

/// What the job has been given: its limits, and its hosts, each in its present state.
class Resources {
 public:
  Resources(Outbox& out, JobPlan plan);

  const JobPlan& plan() const { return plan_; }
  const Limits& limits() const { return plan_.limits; }
  bool knows(HostId id) const { return number(id) < plan_.hosts.size(); }
  const Host& host(HostId id) const { return plan_.hosts.at(number(id)); }
  /// The sum over all usable hosts.
  std::uint64_t slots() const { return slots_; }

  void add(const HostAdded& event);
  void note_ready(const HostReady& event);
  /// A process or a segment is about to be put on the host.
  void use(HostId id);
  void set_state(HostId id, Host::State state);
  /// Ends the agent of a lost host, and returns a line for the user.
  std::string give_up(const HostLost& event);
  /// For a restart.
  void replace(std::vector<Host> hosts, const Limits& limits);

 private:
  void count_slots();

  Outbox& out_;
  JobPlan plan_;
  std::uint64_t slots_ = 0;
};

}  // namespace ductile::control
