#pragma once

// Where the job's members are. A restart, an evacuation or a recovery changes that, and each rank sees the
// change at another point of its program. So ranks that must act alike compare what they have seen.

#include "collective/schedule/team.hpp"

namespace ductile::mpi {

HostId current_host();
/// Whether the job is on several hosts now. The hosts of jobs that it is connected to count too.
bool job_spans_hosts();
/// Whether the job is on one host now, and all its processes were started on one host, so that their clocks
/// agree.
bool job_has_always_had_one_host();

/// Whether an intracommunicator's members share a host. Members from another job are taken to be on the host
/// of mpiexec, so the answer can be trusted only if every member gets `true`.
bool are_on_one_host(const messaging::Roster& members);
/// The first of those members that is on the host of number `own`, by the same reckoning.
Rank first_on_own_host(const messaging::Roster& members, Rank own);

/// The hosts by which a team's collectives are planned: those where its members were first started, which
/// never change. Null unless there may be several. It waits until this process has heard of every member, so
/// the caller holds no Access.
Ref<const collective::TeamHosts> hosts_of(const collective::Team& team);

}  // namespace ductile::mpi
