#include "collective/algorithms/algorithms.hpp"
#include "collective/algorithms/hypercube.hpp"

namespace ductile::collective {
namespace {

using Side = ReductionPlanner::Side;
using Use = ReductionPlanner::Use;

/// The elements that go to the ranks from `first` up to `end`.
Range elements_of(std::span<const Count> starts, Rank first, Rank end) {
  return {starts[first], starts[end] - starts[first]};
}

}  // namespace

void reduce_scatter_recursive_halving(ReductionPlanner& plan, const Array& input, const Array& output,
                                      std::span<const Count> starts) {
  const Hypercube cube(plan.size());
  const std::optional<Rank> mate = cube.mate_of(plan.rank());
  if (!cube.is_acting(plan.rank())) {
    plan.send(*mate, input.buffer());
    plan.wait();
    plan.receive(*mate, output.buffer());
    return;
  }
  const Array partial = plan.scratch_for(Use::partial, input.count);
  if (mate) {
    plan.receive_and_combine(*mate, input, partial);
  }
  Array mine = mate ? partial : input;
  const Rank corner = cube.corner_of(plan.rank());
  for (Rank width = cube.corners() / 2; width > 0; width /= 2) {
    const auto half_of = [&](Rank member) {
      const Rank first = member & -width;
      return elements_of(starts, cube.first_rank_of(first), cube.first_rank_of(first + width));
    };
    const Rank partner = cube.acting_for(corner ^ width);
    plan.send(partner, mine[half_of(corner ^ width)].buffer());
    plan.receive_and_combine(partner, mine[half_of(corner)], partial[half_of(corner)]);
    mine = partial;
  }
  if (mate) {
    plan.send(*mate, mine[elements_of(starts, *mate, *mate + 1)].buffer());
  }
  plan.copy(mine[elements_of(starts, plan.rank(), plan.rank() + 1)].buffer(), output.buffer());
}

void reduce_scatter_pairwise(ReductionPlanner& plan, const Array& input, const Array& output,
                             std::span<const Count> starts) {
  const auto block_for = [&](Rank rank) { return input[elements_of(starts, rank, rank + 1)]; };
  const Array partial = input.base == output.base ? plan.scratch_for(Use::partial, output.count) : output;
  Array mine = block_for(plan.rank());
  // Blocks come from ever lower ranks, and then from the highest down. To keep rank order, those of the
  // higher ranks are collected apart.
  std::optional<Array> higher;
  for (Rank distance = 1; distance < plan.size(); ++distance) {
    if (block_for(plan.after(distance)).count != 0) {
      plan.send(plan.after(distance), block_for(plan.after(distance)).buffer());
    }
    const Rank source = plan.before(distance);
    if (output.count == 0) {
      plan.wait();
    } else if (source < plan.rank() || plan.is_commutative()) {
      plan.receive_and_combine(source, Side::left, mine, partial);
      mine = partial;
    } else if (higher) {
      plan.receive_and_combine(source, Side::left, *higher, *higher);
    } else {
      higher = plan.scratch_for(Use::second_partial, output.count);
      plan.receive(source, higher->buffer());
      plan.wait();
    }
  }
  if (higher) {
    plan.combine(mine, *higher, *higher);
  }
  plan.copy(higher.value_or(mine).buffer(), output.buffer());
}

}  // namespace ductile::collective
