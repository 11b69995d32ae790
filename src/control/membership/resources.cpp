#include "control/membership/resources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ductile::control {

Resources::Resources(Outbox& out, JobPlan plan) : out_(out), plan_(std::move(plan)) {
  count_slots();
}

void Resources::add(const HostAdded& event) {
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

void Resources::note_ready(const HostReady& event) {
  Host& host = plan_.hosts.at(number(event.host));
  host.processors = event.processors;
  host.store_capacity = event.store_capacity;
}

void Resources::use(HostId id) {
  if (host(id).is_usable()) {
    set_state(id, Host::State::in_use);
  }
}

void Resources::set_state(HostId id, Host::State state) {
  Host& host = plan_.hosts.at(number(id));
  slots_ -= host.is_usable() ? host.slots : 0;
  host.state = state;
  slots_ += host.is_usable() ? host.slots : 0;
}

std::string Resources::give_up(const HostLost& event) {
  const std::string& name = host(event.host).name;
  set_state(event.host, Host::State::gone);
  out_.emit(EndHost{event.host, true});
  out_.record("host_lost", {{"host", name}, {"reason", event.reason}});
  return fmt::format(
      fmt::runtime(event.was_reached ? "the host {} is lost: {}" : "cannot start on the host {}: {}"), name,
      event.reason);
}

void Resources::replace(std::vector<Host> hosts, const Limits& limits) {
  plan_.hosts = std::move(hosts);
  plan_.limits = limits;
  count_slots();
}

void Resources::count_slots() {
  slots_ = 0;
  for (const Host& host : plan_.hosts) {
    slots_ += host.is_usable() ? host.slots : 0;
  }
}

}  // namespace ductile::control
