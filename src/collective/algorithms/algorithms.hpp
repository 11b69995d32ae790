#pragma once

// The algorithms for intracommunicators. Each plans one rank's steps, and works for any number of ranks and
// any size unless it says otherwise. All are free of deadlock even if no send completes before its receive
// is posted. Steps may be pending at the end, so a caller that goes on ends the round first.

#include <span>

#include "base/function_ref.hpp"
#include "collective/schedule/blocks.hpp"
#include "collective/schedule/planner.hpp"
#include "collective/schedule/reduction_planner.hpp"

namespace ductile::collective {

/// The most peers that a rank sends to or receives from in one round.
inline constexpr Rank peers_per_round = 32;

/// Each round multiplies the number of ranks that a rank has heard of by at most `radix`.
void barrier_dissemination(const Planner& plan, Rank radix = 2);
/// The *central* algorithms are for ranks that take turns on a processor. All report to rank 0, which answers
/// each, so a rank needs one turn and two messages.
void barrier_central(const Planner& plan);

using Broadcast = void(const Planner& plan, const Buffer& buffer, Rank root);
Broadcast broadcast_linear;
Broadcast broadcast_binomial;
/// For ranks of one host, down the tree of their hardware.
Broadcast broadcast_pipelined;
Broadcast broadcast_scatter_allgather;

/// `all` matters only at the root. In place, `mine` is the root's own block. The binomial forms need regular
/// blocks, since no other rank knows the sizes of irregular ones.
using Gather = void(const Planner& plan, const Buffer& mine, const RankBlocks& all, Rank root);
Gather gather_linear;
Gather gather_binomial;

using Scatter = void(const Planner& plan, const RankBlocks& all, const Buffer& mine, Rank root);
Scatter scatter_linear;
Scatter scatter_binomial;

/// In place, `mine` is the rank's own block.
using Allgather = void(const Planner& plan, const Buffer& mine, const RankBlocks& all);
/// For regular blocks and a number of ranks that is a power of two.
Allgather allgather_recursive_doubling;
Allgather allgather_bruck;
Allgather allgather_ring;
/// For ranks of one host. Each writes its block once, and all read it there.
Allgather allgather_published;
/// The same among a group of ranks, for the slices of an array. It ends the round.
void publish_slices(const Planner& plan, Range group, const Array& array, FunctionRef<Range(Rank)> slice_of);

using Alltoall = void(const Planner& plan, const RankBlocks& outgoing, const RankBlocks& incoming);
/// For regular blocks. It also works in place.
Alltoall alltoall_bruck;
Alltoall alltoall_pairwise;
/// Swaps the blocks of `incoming`, and ignores `outgoing`.
Alltoall alltoall_pairwise_in_place;

// The reductions keep rank order, except where they are said to be for commutative operations. `input` may be
// the same array as `output`.

/// `output` matters only at the root.
using Reduce = void(ReductionPlanner& plan, const Array& input, const Array& output, Rank root);
Reduce reduce_binomial;
Reduce reduce_scatter_gather;

/// The scans have this signature too.
using Allreduce = void(ReductionPlanner& plan, const Array& input, const Array& output);
Allreduce allreduce_recursive_doubling;
/// The tree of `allreduce_recursive_doubling`, several levels in a round.
Allreduce allreduce_wide;
/// The tree of `allreduce_recursive_doubling`, all evaluated at rank 0.
Allreduce allreduce_central;
Allreduce allreduce_rabenseifner;
/// For commutative operations.
Allreduce allreduce_ring;
/// For ranks of one host. Each rank reduces its own slice as in `allreduce_rabenseifner` or `allreduce_ring`,
/// and then writes it once for the others to read. Rabenseifner's does so only within groups of neighbours,
/// once the far exchanges have given each group all slices.
Allreduce allreduce_rabenseifner_published;
Allreduce allreduce_ring_published;
/// The tree of `allreduce_recursive_doubling`, with each node evaluated once. Only rank 0 gets the result,
/// and the others' outputs are overwritten.
Allreduce reduce_on_hypercube;

Allreduce scan_recursive_doubling;
/// It leaves the output of rank 0 alone.
Allreduce exscan_recursive_doubling;

/// Rank r gets the elements from `starts[r]` up to `starts[r + 1]`. In place, `output` is the start of
/// `input`.
using ReduceScatter = void(ReductionPlanner& plan, const Array& input, const Array& output,
                           std::span<const Count> starts);
/// For commutative operations.
ReduceScatter reduce_scatter_recursive_halving;
ReduceScatter reduce_scatter_pairwise;

}  // namespace ductile::collective
