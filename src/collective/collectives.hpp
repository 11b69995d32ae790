#pragma once

// The collectives. Each function plans this rank's part into an empty schedule, for an intracommunicator or
// an intercommunicator. The caller has checked the arguments. Those that MPI ignores at a rank may be empty.

#include <span>

#include "collective/schedule/blocks.hpp"
#include "collective/schedule/reduction.hpp"
#include "collective/schedule/schedule.hpp"
#include "collective/schedule/team.hpp"

namespace ductile::collective {

/// What the ranks on the root's side of an intercommunicator pass as the root.
inline constexpr Rank root_is_here = -1;
inline constexpr Rank root_is_in_own_group = -2;

/// Whether all blocks have one size. Unlike the blocks themselves, every rank knows that.
enum class Sizes { equal, varying };

void plan_barrier(Schedule& schedule, const Team& team);
void plan_broadcast(Schedule& schedule, const Team& team, const Buffer& buffer, Rank root);

/// In place, `mine` is the rank's own block of `all`.
void plan_gather(Schedule& schedule, const Team& team, const Buffer& mine, const RankBlocks& all, Sizes sizes,
                 Rank root);
void plan_scatter(Schedule& schedule, const Team& team, const RankBlocks& all, const Buffer& mine,
                  Sizes sizes, Rank root);
void plan_allgather(Schedule& schedule, const Team& team, const Buffer& mine, const RankBlocks& all);

void plan_alltoall(Schedule& schedule, const Team& team, const RankBlocks& outgoing,
                   const RankBlocks& incoming);
void plan_alltoall_in_place(Schedule& schedule, const Team& team, const RankBlocks& blocks);

/// The arguments that all reductions have. In place, `input` is `output`.
struct ReductionArguments {
  const void* input;
  void* output;
  const Reduction& reduction;
};

void plan_reduce(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count,
                 Rank root);
void plan_allreduce(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count);
/// There is a count for each rank of the local group.
void plan_reduce_scatter(Schedule& schedule, const Team& team, const ReductionArguments& data,
                         std::span<const Count> counts);

/// The rest are for intracommunicators only.
void plan_scan(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count);
void plan_exscan(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count);

/// The ranks that a neighbourhood collective exchanges with. One may come several times, and a negative one
/// is absent.
struct Neighbourhood {
  std::span<const Rank> sources;
  std::span<const Rank> destinations;
  /// In a grid the neighbours come in pairs, down and up in each dimension, and what is sent up arrives from
  /// below, even if both neighbours are one rank. Otherwise repeated edges match in order.
  bool is_grid = false;
};

/// The blocks are indexed as the neighbours are.
void plan_neighbour_alltoall(Schedule& schedule, const Team& team, const Neighbourhood& neighbourhood,
                             const RankBlocks& outgoing, const RankBlocks& incoming);
void plan_neighbour_allgather(Schedule& schedule, const Team& team, const Neighbourhood& neighbourhood,
                              const Buffer& mine, const RankBlocks& incoming);

}  // namespace ductile::collective
