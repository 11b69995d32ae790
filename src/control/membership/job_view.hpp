#pragma once

#include <fmt/core.h>

#include <set>
#include <string>

#include "control/core/outcome.hpp"
#include "control/membership/failures.hpp"
#include "control/membership/membership.hpp"
#include "control/membership/reinit_region.hpp"
#include "control/membership/resources.hpp"

namespace ductile::control {

/// The facts about the job that any machine may read. A machine that changes one is also given that owner.
struct JobView {
  const Resources& resources;
  const Membership& members;
  const ReinitRegion& region;
  const Failures& failures;
  const Outcome& outcome;
  /// The other jobs with which this one shares arenas or connections.
  const std::set<JobNumber>& connected_jobs;

  const JobPlan& plan() const { return resources.plan(); }
  const Limits& limits() const { return resources.limits(); }
  const Host& host(HostId id) const { return resources.host(id); }

  /// As "rank 3 on node7".
  std::string name(ProcessId process) const {
    return fmt::format("rank {} on {}", ordinal_of(process), host(members[process].host).name);
  }

  /// Whether the process is one that a rollback concerns.
  bool is_in_region_world(ProcessId process) const { return members[process].world == region.world().name; }
  bool is_protected(ProcessId process) const { return region.protects() && is_in_region_world(process); }
  /// Whether a rollback has come since the process said something in that epoch.
  bool is_stale(ProcessId process, Epoch epoch) const {
    return epoch != region.epoch() && is_in_region_world(process);
  }

  /// Whether only the store keeps the job from giving the host back.
  bool is_leaving(HostId id) const {
    const Host::State state = host(id).state;
    return (state == Host::State::emptied || state == Host::State::evacuating) &&
           members.population_of(id) == 0;
  }
  /// Whether any process is on another host than mpiexec.
  bool is_spread() const { return members.population_of(home_host) < members.size(); }
  /// Whether new processes must start on mpiexec's host. Another job's processes may be writing to this
  /// job's through shared memory, and would reach no other host.
  bool must_stay_home() const { return !connected_jobs.empty() && !is_spread(); }
};

}  // namespace ductile::control
