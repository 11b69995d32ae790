// The algorithms by which every rank hears from all: the barrier, and the allgathers.

#include <algorithm>

#include "collective/algorithms/algorithms.hpp"

namespace ductile::collective {
namespace {

/// The size of the blocks of `count` ranks, from the one `distance` places after this one on.
Bytes size_around(const Planner& plan, const RankBlocks& all, Rank distance, Rank count) {
  const Rank first = plan.after(distance);
  const Rank before_wrap = std::min(count, plan.size() - first);
  return all.total_size({first, before_wrap}) + all.total_size({0, count - before_wrap});
}

/// Copies packed blocks, which begin with this rank's, to their places.
void unrotate(const Planner& plan, const Buffer& rotated, const RankBlocks& all) {
  Bytes offset = 0;
  const auto place = [&](const Buffer& target) {
    plan.copy(bytes_of(rotated, offset, target.size()), target);
    offset += target.size();
  };
  if (all.is_regular()) {
    place(all.joined({plan.rank(), plan.size() - plan.rank()}));
    place(all.joined({0, plan.rank()}));
    return;
  }
  for (Rank distance = 0; distance < plan.size(); ++distance) {
    place(all[plan.after(distance)]);
  }
}

}  // namespace

void barrier_dissemination(const Planner& plan, Rank radix) {
  for (Count step = 1; step < plan.size(); step *= radix) {
    const Count end = std::min<Count>(step * radix, plan.size());
    for (Count distance = step; distance < end; distance += step) {
      plan.send(plan.after(static_cast<Rank>(distance)), {});
      plan.receive(plan.before(static_cast<Rank>(distance)), {});
    }
    plan.wait();
  }
}

void allgather_recursive_doubling(const Planner& plan, const Buffer& mine, const RankBlocks& all) {
  plan.copy(mine, all[plan.rank()]);
  for (Rank width = 1; width < plan.size(); width *= 2) {
    const Rank partner = plan.rank() ^ width;
    plan.send(partner, all.joined({plan.rank() & -width, width}));
    plan.receive(partner, all.joined({partner & -width, width}));
    plan.wait();
  }
}

void allgather_bruck(const Planner& plan, const Buffer& mine, const RankBlocks& all) {
  const Buffer rotated = plan.scratch(all.total_size({0, plan.size()}));
  Bytes filled = all[plan.rank()].size();
  plan.copy(mine, bytes_of(rotated, 0, filled));
  for (Rank distance = 1; distance < plan.size(); distance *= 2) {
    const Rank count = std::min(distance, plan.size() - distance);
    const Bytes arriving = size_around(plan, all, distance, count);
    plan.send(plan.before(distance), bytes_of(rotated, 0, size_around(plan, all, 0, count)));
    plan.receive(plan.after(distance), bytes_of(rotated, filled, arriving));
    plan.wait();
    filled += arriving;
  }
  unrotate(plan, rotated, all);
}

void allgather_ring(const Planner& plan, const Buffer& mine, const RankBlocks& all) {
  for (Rank turn = 0; turn + 1 < plan.size(); ++turn) {
    plan.send(plan.after(1), turn == 0 ? mine : all[plan.before(turn)]);
    plan.receive(plan.before(1), all[plan.before(turn + 1)]);
    if (turn + 2 < plan.size()) {
      plan.wait();
    }
  }
  plan.copy(mine, all[plan.rank()]);
}

}  // namespace ductile::collective
