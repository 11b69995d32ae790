#pragma once

// The hierarchical collectives, which send less over the network, for a team whose hosts are known
// (Team::hosts). Each plans nothing and returns false, at all ranks alike, if the algorithm for one host
// serves as well.

#include "collective/schedule/reduction_planner.hpp"

namespace ductile::collective {

bool try_barrier_across_hosts(Schedule& schedule, const Team& team);
bool try_broadcast_across_hosts(Schedule& schedule, const Team& team, const Buffer& buffer, Rank root);
bool try_allgather_across_hosts(Schedule& schedule, const Team& team, const Buffer& mine,
                                const RankBlocks& all);
/// `outgoing` and `incoming` may be the same blocks.
bool try_alltoall_across_hosts(Schedule& schedule, const Team& team, const RankBlocks& outgoing,
                               const RankBlocks& incoming);

/// These give the same bits as on one host. `plan` is for the whole team.
bool try_reduce_across_hosts(ReductionPlanner& plan, const Team& team, const Array& input,
                             const Array& output, Rank root);
bool try_allreduce_across_hosts(ReductionPlanner& plan, const Team& team, const Array& input,
                                const Array& output);

}  // namespace ductile::collective
