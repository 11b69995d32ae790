#pragma once

// Which algorithm serves which call. A choice depends only on what all ranks agree on: their number, the size
// of the data in bytes, and for a reduction the number of elements and whether the operation commutes.

#include "collective/algorithms/algorithms.hpp"

namespace ductile::collective {

/// What is reduced.
struct ReductionShape {
  Count elements;
  Bytes size;
  bool is_commutative;
};

/// Whether the ranks are known to share a host. A reduction has the same bits either way.
enum class Reach : bool { several_hosts, one_host };

inline Reach reach_of(const Team& team) {
  return team.is_on_one_host() ? Reach::one_host : Reach::several_hosts;
}

Broadcast& choose_broadcast(Rank ranks, Bytes size, Reach reach);
/// These three are for regular blocks.
Gather& choose_gather(Rank ranks, Bytes block_size);
Scatter& choose_scatter(Rank ranks, Bytes block_size);
Alltoall& choose_alltoall(Rank ranks, Bytes block_size, bool is_in_place);
Allgather& choose_allgather(Rank ranks, Bytes total_size, bool is_regular, Reach reach);

Reduce& choose_reduce(Rank ranks, const ReductionShape& shape);
Allreduce& choose_allreduce(Rank ranks, const ReductionShape& shape, Reach reach);
ReduceScatter& choose_reduce_scatter(Rank ranks, const ReductionShape& shape);

/// Whether a reduction is so short that any number of ranks combine it in the tree of `reduce_binomial` or
/// `allreduce_recursive_doubling`.
bool is_short(const ReductionShape& shape);
/// Whether ranks of one host use `allreduce_wide` for that many bytes.
bool is_for_wide_rounds(Bytes size);
/// Whether ranks that take turns on a processor use `allreduce_central` for this reduction.
bool is_for_one_rank_to_combine(const ReductionShape& shape);
/// Whether an allgather across hosts passes through their leaders, which copy all of it twice more.
bool is_for_leaders_to_gather(Bytes total_size);

/// A long array is reduced in segments of this many elements, one after the other. That bounds the scratch
/// memory, and what has just arrived is still in the cache when it is combined.
Count choose_segment(Rank ranks, const ReductionShape& shape);

/// Whether an all-to-all should send one message between each two hosts.
bool is_for_couriers(Rank ranks, Rank hosts, Bytes block_size);

}  // namespace ductile::collective
