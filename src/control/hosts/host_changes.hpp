#pragma once

#include <csignal>
#include <set>

#include "control/connections/rank_connections.hpp"
#include "control/hosts/evacuations.hpp"
#include "control/recovery/process_endings.hpp"

namespace ductile::control {

struct HostChangesUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Resources& resources_;
  Attachments& attachments_;
  SegmentLedger& ledger_;
  Store& store_;
  Replication& replication_;
  Dictionaries& dictionaries_;
  SetChanges& changes_;
  RankConnections& connections_;
  ProcessEndings& endings_;
  Checkpoints& checkpoints_;
  Evacuations& evacuations_;
};

/// The rules for hosts that are added, lost or given back. A host is given back in two steps: once a resize
/// has emptied it of processes the store leaves it, and once the store has left its agent ends.
class HostChanges : HostChangesUses {
 public:
  explicit HostChanges(const HostChangesUses& uses) : HostChangesUses(uses) {}

  void on(const HostAdded& event) {
    resources_.add(event);
    replication_.note_new_host();
  }

  void on(const HostLost& event) {
    if (job_.host(event.host).state == Host::State::gone) {
      return out_.emit(EndHost{event.host, true});
    }
    const std::string description = resources_.give_up(event);
    const ProcessSet victims = job_.members.live_on(event.host);
    if (!event.was_reached && !victims.empty() && job_.members[victims[0]].arrival == Arrival::at_launch) {
      return outcome_.fail_job(exit_status::error, description);
    }
    out_.report(description);
    checkpoints_.note_host_lost();
    evacuations_.on_host_lost(event.host);
    // All are disconnected before the first is dead, as an agent would report processes that die together.
    for (const ProcessId process : victims) {
      connections_.disconnect(job_.members[process].who);
      ledger_.write_off(process);
    }
    store_.lose_host(event.host);
    forget_contents(event.host);
    for (const ProcessId process : victims) {
      if (!outcome_.finished() && !job_.members.is_gone(process) && !changes_.decline(process, description)) {
        endings_.on_death(process, SIGKILL, job_.name(process) + " was lost with its host");
      }
    }
  }

  void on(const HostsSevered& event) {
    if (job_.host(event.from).has_agent() && job_.host(event.to).has_agent()) {
      on(HostLost{event.to != home_host ? event.to : event.from,
                  fmt::format("{} cannot reach {}: {}", job_.host(event.from).name, job_.host(event.to).name,
                              event.reason)});
    }
  }

  void on(const HostUnwanted& event) {
    if (resources_.knows(event.host)) {
      vacated_.insert(event.host);
    }
  }

  /// A process cannot reach another process of this job.
  void on_severed(ProcessId process, const Severed& report) {
    const Membership& members = job_.members;
    const auto is_attached = [&](ProcessId other) {
      return members.is_connected(other) &&
             attachments_.of_run(members[other].runs).generation == report.generation;
    };
    if (is_attached(process) && is_attached(report.peer) &&
        members[process].host != members[report.peer].host) {
      on(HostsSevered{members[process].host, members[report.peer].host, report.reason});
    }
  }

  void on(const HostVacated& notice) { vacated_.insert(notice.host); }
  void on(const HostMayBeFree& notice) { maybe_free_.insert(notice.host); }

  /// Has the store leave the vacated hosts that have no process left.
  void clear_out_emptied() {
    for (const HostId host : std::exchange(vacated_, {})) {
      if (host != home_host && job_.host(host).is_usable() && job_.members.population_of(host) == 0) {
        resources_.set_state(host, Host::State::emptied);
        replication_.clear_out(host);
      }
      maybe_free_.insert(host);
    }
  }

  /// Gives back the leaving hosts that hold nothing any more.
  void release_free() {
    for (const HostId host : std::exchange(maybe_free_, {})) {
      if (job_.is_leaving(host) && !ledger_.has_any_on(host)) {
        release(host);
      }
    }
  }

 private:
  void release(HostId id) {
    const Host& host = job_.host(id);
    // An emptied host stays available to grow onto, unless a scheduler takes it back.
    const bool is_kept = host.state == Host::State::emptied && !host.is_rented;
    resources_.set_state(id, is_kept ? Host::State::spare : Host::State::gone);
    forget_contents(id);
    out_.emit(EndHost{id});
    out_.record("host_released", {{"host", host.name}});
    evacuations_.on_host_released(id);
  }

  void forget_contents(HostId id) {
    dictionaries_.forget_host(id);
    replication_.write_off_copies_to(id);
  }

  // The hosts that the two steps have to look at, so that no event costs a look at every host.
  std::set<HostId> vacated_;
  std::set<HostId> maybe_free_;
};

}  // namespace ductile::control
