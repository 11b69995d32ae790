#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "control/core/outbox.hpp"

namespace ductile::control {

/// What the job has been given: its limits, and its hosts, each in its present state.
class Resources {
 public:
  Resources(Outbox& out, JobPlan plan) : out_(out), plan_(std::move(plan)) { count_slots(); }

  const JobPlan& plan() const { return plan_; }
  const Limits& limits() const { return plan_.limits; }
  bool knows(HostId id) const { return number(id) < plan_.hosts.size(); }
  const Host& host(HostId id) const { return plan_.hosts.at(number(id)); }
  /// The sum over all usable hosts.
  std::uint64_t slots() const { return slots_; }

  void add(const HostAdded& event) {
    std::vector<Host>& hosts = plan_.hosts;
    hosts.resize(std::max<std::size_t>(hosts.size(), number(event.id) + 1), {.state = Host::State::gone});
    Host& host = hosts[number(event.id)];
    if (host.state == Host::State::gone && event.id != home_host) {
      host = event.host;
    } else if (host.state == Host::State::gone || host.state == Host::State::emptied) {
      host.state = Host::State::in_use;
    }
    host.slots = event.host.slots;
    count_slots();
    out_.record("host_added", {{"host", host.name}});
  }

  void note_ready(const HostReady& event) {
    Host& host = plan_.hosts.at(number(event.host));
    host.processors = event.processors;
    host.store_capacity = event.store_capacity;
  }

  /// A process or a segment is about to be put on the host.
  void use(HostId id) {
    if (host(id).is_usable()) {
      set_state(id, Host::State::in_use);
    }
  }

  void set_state(HostId id, Host::State state) {
    Host& host = plan_.hosts.at(number(id));
    slots_ -= host.is_usable() ? host.slots : 0;
    host.state = state;
    slots_ += host.is_usable() ? host.slots : 0;
  }

  /// Ends the agent of a lost host, and returns a line for the user.
  std::string give_up(const HostLost& event) {
    const std::string& name = host(event.host).name;
    set_state(event.host, Host::State::gone);
    out_.emit(EndHost{event.host, true});
    out_.record("host_lost", {{"host", name}, {"reason", event.reason}});
    return fmt::format(
        fmt::runtime(event.was_reached ? "the host {} is lost: {}" : "cannot start on the host {}: {}"), name,
        event.reason);
  }

  /// For a restart.
  void replace(std::vector<Host> hosts, const Limits& limits) {
    plan_.hosts = std::move(hosts);
    plan_.limits = limits;
    count_slots();
  }

 private:
  void count_slots() {
    slots_ = 0;
    for (const Host& host : plan_.hosts) {
      slots_ += host.is_usable() ? host.slots : 0;
    }
  }

  Outbox& out_;
  JobPlan plan_;
  std::uint64_t slots_ = 0;
};

}  // namespace ductile::control
