// The controller's rules for hosts that come and go.

#include <algorithm>
#include <csignal>

#include "control/controller.hpp"

namespace ductile::control {

void Controller::on(const HostAdded& event) {
  std::vector<Host>& hosts = job_.plan.hosts;
  hosts.resize(std::max<std::size_t>(hosts.size(), number(event.id) + 1), {.state = Host::State::gone});
  Host& host = job_.host(event.id);
  if (host.state == Host::State::gone && event.id != home_host) {
    host = event.host;
  } else if (host.state == Host::State::gone || host.state == Host::State::emptied) {
    host.state = Host::State::in_use;
  }
  host.slots = event.host.slots;
  job_.count_slots();
  job_.actions.emplace_back(Record{"host_added", {{"host", host.name}}});
  desk_.copies().note_new_host();
}

void Controller::on(const HostReady& event) {
  job_.host(event.host).processors = event.processors;
  job_.host(event.host).store_capacity = event.store_capacity;
}

bool Controller::can_recover() const {
  return job_.plan.limits.on_failure != OnFailure::abort || job_.region.protects();
}

void Controller::on(const HostsSevered& event) {
  if (job_.host(event.from).has_agent() && job_.host(event.to).has_agent()) {
    on(HostLost{event.to != home_host ? event.to : event.from,
                fmt::format("{} cannot reach {}: {}", job_.host(event.from).name, job_.host(event.to).name,
                            event.reason)});
  }
}

void Controller::hear_of_severance(ProcessId process, const Severed& report) {
  const Membership& members = job_.members;
  const auto is_attached = [&](ProcessId other) {
    return members.is_connected(other) &&
           job_.attachments.of_run(members[other].runs).generation == report.generation;
  };
  if (is_attached(process) && is_attached(report.peer) &&
      members[process].host != members[report.peer].host) {
    on(HostsSevered{members[process].host, members[report.peer].host, report.reason});
  }
}

std::string Controller::give_up_host(const HostLost& event) {
  const Host& host = job_.host(event.host);
  job_.set_state(event.host, Host::State::gone);
  job_.actions.emplace_back(EndHost{event.host, true});
  job_.actions.emplace_back(Record{"host_lost", {{"host", host.name}, {"reason", event.reason}}});
  return fmt::format(
      fmt::runtime(event.was_reached ? "the host {} is lost: {}" : "cannot start on the host {}: {}"),
      host.name, event.reason);
}

void Controller::on(const HostLost& event) {
  if (job_.host(event.host).state == Host::State::gone) {
    return job_.actions.push_back(EndHost{event.host, true});
  }
  const std::string misfortune = give_up_host(event);
  const ProcessSet victims = job_.members.live_on(event.host);
  if (!event.was_reached && !victims.empty() &&
      job_.members[*victims.begin()].arrival == Arrival::at_launch) {
    return job_.outcome.end(exit_status::error, misfortune, job_.actions);
  }
  job_.report(misfortune);
  checkpoints_.note_disturbance();
  if (evacuation_ && (evacuation_->host == event.host || job_.slots == 0)) {
    end_evacuation(evacuation_->host == event.host ? "the host has been lost" : "it has no other host left");
  }
  // All are disconnected before the first is dead, as an agent would report those that die together.
  for (const ProcessId process : victims) {
    on(Disconnected{job_.members[process].who});
    desk_.segments().write_off(process, job_.actions);
  }
  desk_.lose_host(event.host, job_);
  for (const ProcessId process : victims) {
    if (!job_.outcome.finished() && !job_.members.is_gone(process) &&
        !desk_.changes().decline(process, misfortune, job_)) {
      die(process, SIGKILL, job_.name(process) + " was lost with its host");
    }
  }
}

void Controller::on(const HostUnwanted& event) {
  if (number(event.host) < job_.plan.hosts.size()) {
    job_.vacated.insert(event.host);
  }
}

void Controller::review_hosts() {
  std::set<HostId> suspects = std::exchange(job_.vacated, {});
  for (const HostId host : suspects) {
    if (host != home_host && job_.host(host).is_usable() && job_.members.population_of(host) == 0) {
      job_.host(host).state = Host::State::emptied;
      desk_.copies().clear_out(host);
    }
  }
  if (evacuation_ && !evacuation_->is_empty && job_.is_leaving(evacuation_->host)) {
    evacuation_->is_empty = true;
    desk_.copies().clear_out(evacuation_->host);
    suspects.insert(evacuation_->host);
  }
  desk_.review_copies(job_);
  suspects.merge(desk_.segments().take_cleared_hosts());
  for (const HostId host : suspects) {
    release_if_free(host);
  }
}

void Controller::release_if_free(HostId id) {
  if (!job_.is_leaving(id) || desk_.segments().has_any_on(id)) {
    return;
  }
  const Host& host = job_.host(id);
  // Unless it must be asked for again, an emptied host is still there to grow onto.
  const bool is_kept = host.state == Host::State::emptied && !host.is_rented;
  job_.set_state(id, is_kept ? Host::State::spare : Host::State::gone);
  desk_.leave_host(id, job_);
  job_.actions.emplace_back(EndHost{id});
  job_.actions.emplace_back(Record{"host_released", {{"host", host.name}}});
  if (evacuation_ && evacuation_->host == id) {
    job_.actions.emplace_back(Record{"evacuated", {{"host", host.name}}});
    end_evacuation({});
  }
}

}  // namespace ductile::control
