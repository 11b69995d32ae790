#pragma once

// Where the job's members are. A restart, an evacuation or a recovery changes that, and each rank sees the
// change at another point of its program. So ranks that must act alike compare what they have seen.

#include "collective/schedule/team.hpp"

namespace ductile::mpi {

HostId current_host();
/// Another job that it has met counts too.
bool job_spans_hosts();
/// Whether it has one now, and all its processes were started on one, so that their clocks agree.
bool job_has_always_had_one_host();

/// For the members of an intracommunicator. It takes another job's to be on the host of mpiexec, so it holds
/// only if all members find so.
bool are_on_one_host(const messaging::Roster& members);

/// What a team's collectives go by: where its members were first started, which never changes. It is null
/// unless they may be on several hosts. It waits until the process has heard of them all, so the caller holds
/// no Access.
Ref<const collective::Geography> geography_of(const collective::Team& team);

}  // namespace ductile::mpi
