#include "collective/selection.hpp"

#include <algorithm>
#include <bit>

#include "base/checked.hpp"
#include "messaging/frames.hpp"

namespace ductile::collective {
namespace {

/// Up to this size, a message costs more than its bytes do.
constexpr Bytes short_message = kibibyte;

/// A ring takes a round for each rank, which pays only if each round moves this much.
constexpr Bytes least_ring_piece = 16 * kibibyte;

/// From this size on, dividing the arithmetic among the ranks is worth twice the rounds.
constexpr Bytes long_reduction = 16 * kibibyte;

constexpr Bytes segment_per_rank = 256 * kibibyte;

/// Publishing a slice saves copies, and costs a message to each rank, which pays only from this size on.
constexpr Bytes least_published_slice = 4 * kibibyte;

bool is_worth_publishing(Rank ranks, Bytes total_size, Reach reach) {
  return reach == Reach::one_host && ranks > 2 && total_size >= ranks * least_published_slice;
}

bool is_power_of_two(Rank ranks) {
  return std::has_single_bit(static_cast<std::uint32_t>(ranks));
}

bool fills_ring(Rank ranks, Bytes total_size) {
  return total_size >= ranks * least_ring_piece;
}

bool is_worth_dividing(Rank ranks, const ReductionShape& shape) {
  return !is_short(shape) && shape.elements >= ranks;
}

/// A tree saves the root messages, at the price of copying each block several times.
bool is_for_tree(Rank ranks, Bytes block_size) {
  return ranks > 8 && block_size <= short_message;
}

}  // namespace

Broadcast& choose_broadcast(Rank ranks, Bytes size, Reach reach) {
  if (reach == Reach::one_host && ranks > 2 && (ranks > widest_group || size > short_message)) {
    return broadcast_pipelined;
  }
  if (ranks <= 3 || (ranks <= 8 && size <= short_message)) {
    return broadcast_linear;
  }
  return ranks >= 8 && fills_ring(ranks, size) ? broadcast_scatter_allgather : broadcast_binomial;
}

Gather& choose_gather(Rank ranks, Bytes block_size) {
  return is_for_tree(ranks, block_size) ? gather_binomial : gather_linear;
}

Scatter& choose_scatter(Rank ranks, Bytes block_size) {
  return is_for_tree(ranks, block_size) ? scatter_binomial : scatter_linear;
}

Alltoall& choose_alltoall(Rank ranks, Bytes block_size, bool is_in_place) {
  if (ranks > 16 && block_size <= short_message / 4) {
    return alltoall_bruck;
  }
  return is_in_place ? alltoall_pairwise_in_place : alltoall_pairwise;
}

bool is_for_couriers(Rank ranks, Rank hosts, Bytes block_size) {
  // With many hosts for each courier, Bruck's algorithm sends far fewer messages. A courier holds three
  // copies of its blocks.
  constexpr Rank most_hosts_per_courier = 64;
  const Rank per_host = divide_rounding_up(ranks, hosts);
  const Bytes blocks_per_courier = std::max<Bytes>(ranks, Bytes{1} * per_host * per_host);
  return block_size > 0 && block_size <= short_message && hosts <= most_hosts_per_courier * per_host &&
         blocks_per_courier * block_size <= 2 * mebibyte;
}

Allgather& choose_allgather(Rank ranks, Bytes total_size, bool is_regular, Reach reach) {
  // A longer block is copied straight from its sender's buffer.
  if (is_worth_publishing(ranks, total_size, reach) && total_size <= ranks * messaging::eager_limit) {
    return allgather_published;
  }
  if (ranks <= 3 || fills_ring(ranks, total_size)) {
    return allgather_ring;
  }
  return is_regular && is_power_of_two(ranks) ? allgather_recursive_doubling : allgather_bruck;
}

Reduce& choose_reduce(Rank ranks, const ReductionShape& shape) {
  return ranks >= 4 && is_worth_dividing(ranks, shape) ? reduce_scatter_gather : reduce_binomial;
}

Allreduce& choose_allreduce(Rank ranks, const ReductionShape& shape, Reach reach) {
  if (reach == Reach::one_host && is_for_wide_rounds(shape.size)) {
    return allreduce_wide;
  }
  // With two ranks, both algorithms move the same amount and give the same bits.
  if (!is_worth_dividing(ranks, shape) || (ranks == 2 && shape.size <= 4 * long_reduction)) {
    return allreduce_recursive_doubling;
  }
  // Where ranks must pair up to fit a hypercube, the whole array travels twice more.
  const bool is_for_ring = shape.is_commutative && !is_power_of_two(ranks) && fills_ring(ranks, shape.size);
  if (!is_worth_publishing(std::min(ranks, widest_group), shape.size, reach)) {
    return is_for_ring ? allreduce_ring : allreduce_rabenseifner;
  }
  // In a large ring most steps stay within a cache, while all would fetch a published slice from afar.
  if (is_for_ring) {
    return ranks <= widest_group ? allreduce_ring_published : allreduce_ring;
  }
  return allreduce_rabenseifner_published;
}

ReduceScatter& choose_reduce_scatter(Rank ranks, const ReductionShape& shape) {
  const bool is_for_halving = shape.is_commutative && ranks > 3 && !fills_ring(ranks, shape.size);
  return is_for_halving ? reduce_scatter_recursive_halving : reduce_scatter_pairwise;
}

bool is_short(const ReductionShape& shape) {
  return shape.size < long_reduction;
}

bool is_for_wide_rounds(Bytes size) {
  return size <= short_message / 4;
}

bool is_for_one_rank_to_combine(const ReductionShape& shape) {
  return shape.size <= 4 * short_message;
}

bool is_for_leaders_to_gather(Bytes total_size) {
  return total_size <= 256 * kibibyte;
}

Count choose_segment(Rank ranks, const ReductionShape& shape) {
  const Bytes limit = ranks * segment_per_rank;
  if (shape.size <= limit) {
    return shape.elements;
  }
  // Segments of equal length leave no short one at the end.
  const auto segments = static_cast<Count>(divide_rounding_up(shape.size, limit));
  return std::max<Count>(divide_rounding_up(shape.elements, segments), ranks);
}

}  // namespace ductile::collective
