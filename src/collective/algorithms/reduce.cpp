// The algorithms that reduce whole arrays, to one rank or to all.

#include <array>
#include <functional>
#include "collective/algorithms/algorithms.hpp"
#include "collective/algorithms/binomial_tree.hpp"
#include "collective/algorithms/hypercube.hpp"

namespace ductile::collective {
namespace {

using Use = ReductionPlanner::Use;

/// Has the acting rank of a pair take in its mate's array. It returns the array that stands for the corner.
const Array& merge_pair(ReductionPlanner& plan, const Hypercube& cube, const Array& input,
                        const Array& partial) {
  const std::optional<Rank> mate = cube.mate_of(plan.rank());
  if (!mate) {
    return input;
  }
  plan.receive_and_combine(*mate, input, partial);
  return partial;
}

/// The part of the array that a corner is left with after the exchanges over the distances below `limit`.
Range part_kept(Count count, Rank corner, Rank limit) {
  Range part{0, count};
  for (Rank distance = 1; distance < limit; distance *= 2) {
    part = part.share((corner & distance) != 0 ? 1 : 0, 2);
  }
  return part;
}

/// Leaves each corner with its part of the result in `partial`. The distances double, which keeps rank order.
void reduce_by_halves(ReductionPlanner& plan, const Hypercube& cube, const Array& input,
                      const Array& partial) {
  const Rank corner = cube.corner_of(plan.rank());
  Array mine = merge_pair(plan, cube, input, partial);
  for (Rank distance = 1; distance < cube.corners(); distance *= 2) {
    const Rank partner = cube.acting_for(corner ^ distance);
    const Range kept = part_kept(input.count, corner, 2 * distance);
    plan.send(partner, mine[part_kept(input.count, corner ^ distance, 2 * distance)].buffer());
    plan.receive_and_combine(partner, mine[kept], partial[kept]);
    mine = partial;
  }
  plan.copy(mine.buffer(), partial.buffer());
}

/// Undoes the halving, from the farthest exchange down to the one over the distance `nearest`.
void gather_by_halves(ReductionPlanner& plan, const Hypercube& cube, const Array& output, Rank nearest) {
  const Rank corner = cube.corner_of(plan.rank());
  for (Rank distance = cube.corners() / 2; distance >= nearest; distance /= 2) {
    const Rank partner = cube.acting_for(corner ^ distance);
    plan.send(partner, output[part_kept(output.count, corner, 2 * distance)].buffer());
    plan.receive(partner, output[part_kept(output.count, corner ^ distance, 2 * distance)].buffer());
    plan.wait();
  }
}

/// The piece that begins its way around the ring at that rank.
Range ring_piece(const Planner& plan, const Array& whole, Rank rank) {
  return Range{0, whole.count}.share(rank, plan.size());
}

/// Leaves each rank with the result of the piece that began at the rank after it.
void reduce_around_ring(ReductionPlanner& plan, const Array& input, const Array& output) {
  if (plan.size() == 1) {
    plan.copy(input.buffer(), output.buffer());
  }
  const auto piece = [&](Rank turn) { return ring_piece(plan, input, plan.before(turn)); };
  for (Rank turn = 0; turn + 1 < plan.size(); ++turn) {
    plan.send(plan.after(1), (turn == 0 ? input : output)[piece(turn)].buffer());
    plan.receive_and_combine(plan.before(1), ReductionPlanner::Side::left, input[piece(turn + 1)],
                             output[piece(turn + 1)]);
  }
}

/// Runs `among_corners` at the acting ranks, and passes the result on to their mates.
template <class AmongCorners>
void allreduce_on_cube(ReductionPlanner& plan, const Array& input, const Array& output,
                       AmongCorners among_corners) {
  const Hypercube cube(plan.size());
  const std::optional<Rank> mate = cube.mate_of(plan.rank());
  if (!cube.is_acting(plan.rank())) {
    plan.send(*mate, input.buffer());
    plan.wait();
    plan.receive(*mate, output.buffer());
    return;
  }
  among_corners(cube, cube.corner_of(plan.rank()));
  if (mate) {
    plan.send(*mate, output.buffer());
  }
}

/// Sends this rank's array to the others of a group, and returns a copy of each member's.
template <class MemberAt>
std::array<Array, widest_group> share_in_group(ReductionPlanner& plan, const Array& mine, Rank members,
                                               Rank place, MemberAt member_at) {
  std::array<Array, widest_group> arrays;
  for (Rank turn = 1; turn < members; ++turn) {
    plan.send(member_at((place + turn) % members), mine.buffer());
  }
  for (Rank member = 0; member < members; ++member) {
    arrays[member] = plan.allocate(mine.count);
    if (member != place) {
      plan.receive(member_at(member), arrays[member].buffer());
    }
  }
  plan.copy(mine.buffer(), arrays[place].buffer());
  plan.wait();
  return arrays;
}

/// Combines neighbours, level by level. The number of leaves is a power of two, and they are overwritten.
void combine_leaves(ReductionPlanner& plan, std::span<const Array> leaves, const Array& output) {
  for (std::size_t width = 1; width < leaves.size(); width *= 2) {
    for (std::size_t right = 2 * width - 1; right < leaves.size(); right += 2 * width) {
      plan.combine(leaves[right - width], leaves[right], 2 * width == leaves.size() ? output : leaves[right]);
    }
  }
}

/// Evaluates the tree of `allreduce_recursive_doubling` over a copy of each rank's array, and overwrites
/// those.
void combine_on_cube(ReductionPlanner& plan, std::span<Array> arrays, const Array& output) {
  const Hypercube cube(plan.size());
  for (Rank corner = 0; corner < cube.corners(); ++corner) {
    const Rank first = cube.first_rank_of(corner);
    const Rank last = cube.mate_of(first).value_or(first);
    if (last != first) {
      plan.combine(arrays[first], arrays[last], arrays[last]);
    }
    arrays[corner] = arrays[last];
  }
  combine_leaves(plan, arrays.first(cube.corners()), output);
}

}  // namespace

void reduce_binomial(ReductionPlanner& plan, const Array& input, const Array& output, Rank root) {
  const BinomialTree tree(plan.rank(), plan.size(), root);
  Array mine = input;
  for (const auto& child : tree.children()) {
    const Array partial = tree.parent() ? plan.scratch_for(Use::partial, input.count) : output;
    plan.receive_and_combine(child.rank, mine, partial);
    mine = partial;
  }
  if (tree.parent()) {
    plan.send(*tree.parent(), mine.buffer());
  } else {
    plan.copy(mine.buffer(), output.buffer());
  }
}

void reduce_scatter_gather(ReductionPlanner& plan, const Array& input, const Array& output, Rank root) {
  const Hypercube cube(plan.size(), root);
  if (!cube.is_acting(plan.rank())) {
    plan.send(*cube.mate_of(plan.rank()), input.buffer());
    return;
  }
  const Array partial = plan.rank() == root ? output : plan.scratch_for(Use::partial, input.count);
  reduce_by_halves(plan, cube, input, partial);
  const Rank corner = cube.corner_of(plan.rank());
  for (Rank distance = cube.corners() / 2; distance > 0; distance /= 2) {
    const Rank partner = cube.acting_for(corner ^ distance);
    if (((corner ^ cube.corner_of(root)) & distance) != 0) {
      plan.wait();
      plan.send(partner, partial[part_kept(input.count, corner, 2 * distance)].buffer());
      return;
    }
    plan.receive(partner, partial[part_kept(input.count, corner ^ distance, 2 * distance)].buffer());
  }
}

void allreduce_recursive_doubling(ReductionPlanner& plan, const Array& input, const Array& output) {
  allreduce_on_cube(plan, input, output, [&](const Hypercube& cube, Rank corner) {
    const Array* mine = &merge_pair(plan, cube, input, output);
    for (Rank distance = 1; distance < cube.corners(); distance *= 2) {
      const Rank partner = cube.acting_for(corner ^ distance);
      plan.send(partner, mine->buffer());
      plan.receive_and_combine(partner, *mine, output);
      mine = &output;
    }
    if (mine != &output) {
      plan.copy(input.buffer(), output.buffer());
    }
  });
}

void allreduce_wide(ReductionPlanner& plan, const Array& input, const Array& output) {
  if (plan.size() <= 2) {
    return allreduce_recursive_doubling(plan, input, output);
  }
  if (plan.size() <= widest_group) {
    std::array arrays = share_in_group(plan, input, plan.size(), plan.rank(), std::identity());
    return combine_on_cube(plan, arrays, output);
  }
  allreduce_on_cube(plan, input, output, [&](const Hypercube& cube, Rank corner) {
    const Array* mine = &merge_pair(plan, cube, input, output);
    for (Count step = 1; step < cube.corners(); step *= widest_group) {
      const auto members = static_cast<Rank>(std::min<Count>(widest_group, cube.corners() / step));
      const auto place = static_cast<Rank>(corner / step % members);
      const std::array arrays = share_in_group(plan, *mine, members, place, [&](Rank member) {
        return cube.acting_for(static_cast<Rank>(corner + (member - place) * step));
      });
      combine_leaves(plan, std::span(arrays).first(members), output);
      mine = &output;
    }
  });
}

void allreduce_central(ReductionPlanner& plan, const Array& input, const Array& output) {
  if (plan.size() <= 2) {
    return allreduce_recursive_doubling(plan, input, output);
  }
  if (plan.rank() != 0) {
    plan.send(0, input.buffer());
  } else {
    std::vector<Array> arrays(plan.size());
    for (Rank rank = 0; rank < plan.size(); ++rank) {
      arrays[rank] = plan.allocate(input.count);
      rank == 0 ? plan.copy(input.buffer(), arrays[0].buffer()) : plan.receive(rank, arrays[rank].buffer());
    }
    plan.wait();
    combine_on_cube(plan, arrays, output);
  }
  plan.wait();
  broadcast_linear(plan, output.buffer(), 0);
}

void reduce_on_hypercube(ReductionPlanner& plan, const Array& input, const Array& output) {
  const Hypercube cube(plan.size());
  if (!cube.is_acting(plan.rank())) {
    plan.send(*cube.mate_of(plan.rank()), input.buffer());
    return;
  }
  const BinomialTree tree(cube.corner_of(plan.rank()), cube.corners(), 0);
  Array mine = merge_pair(plan, cube, input, output);
  for (const auto& child : tree.children()) {
    plan.receive_and_combine(cube.acting_for(child.rank), mine, output);
    mine = output;
  }
  if (const std::optional<Rank> parent = tree.parent()) {
    plan.send(cube.acting_for(*parent), mine.buffer());
  } else {
    plan.copy(mine.buffer(), output.buffer());
  }
}

void allreduce_rabenseifner(ReductionPlanner& plan, const Array& input, const Array& output) {
  allreduce_on_cube(plan, input, output, [&](const Hypercube& cube, Rank /*corner*/) {
    reduce_by_halves(plan, cube, input, output);
    gather_by_halves(plan, cube, output, 1);
  });
}

void allreduce_rabenseifner_published(ReductionPlanner& plan, const Array& input, const Array& output) {
  const Hypercube cube(plan.size());
  const Rank width = std::min(widest_group, cube.corners());
  if (cube.is_acting(plan.rank())) {
    reduce_by_halves(plan, cube, input, output);
    gather_by_halves(plan, cube, output, width);
  } else {
    plan.send(*cube.mate_of(plan.rank()), input.buffer());
    plan.wait();
  }
  const Rank corner = cube.corner_of(plan.rank()) & -width;
  const Rank first = cube.first_rank_of(corner);
  publish_slices(plan, {first, cube.first_rank_of(corner + width) - first}, output, [&](Rank rank) {
    return cube.is_acting(rank) ? part_kept(input.count, cube.corner_of(rank), width) : Range{};
  });
}

void allreduce_ring(ReductionPlanner& plan, const Array& input, const Array& output) {
  reduce_around_ring(plan, input, output);
  const auto piece = [&](Rank turn) { return output[ring_piece(plan, input, plan.before(turn))].buffer(); };
  for (Rank turn = 0; turn + 1 < plan.size(); ++turn) {
    plan.send(plan.after(1), piece(turn == 0 ? plan.size() - 1 : turn - 1));
    plan.receive(plan.before(1), piece(turn));
    plan.wait();
  }
}

void allreduce_ring_published(ReductionPlanner& plan, const Array& input, const Array& output) {
  reduce_around_ring(plan, input, output);
  publish_slices(plan, {0, plan.size()}, output,
                 [&](Rank rank) { return ring_piece(plan, input, (rank + 1) % plan.size()); });
}

}  // namespace ductile::collective
