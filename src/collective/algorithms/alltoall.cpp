#include <algorithm>

#include "collective/algorithms/algorithms.hpp"

namespace ductile::collective {
namespace {

/// An exchange in place sets this much aside in a round, or one block if that is larger.
constexpr Bytes staging_per_round = 256 * kibibyte;

/// Calls `visit(run, packed)` for the runs of blocks whose index has the bit `distance`, with each one's
/// place in `packed`. It returns the part of `packed` that they fill.
template <class Visit>
Buffer for_each_run(const Buffer& rotated, const Buffer& packed, Rank size, Rank distance, Visit visit) {
  const Bytes block_size = rotated.size() / size;
  Bytes filled = 0;
  for (Count first = distance; first < size; first += 2 * Count{distance}) {
    const Bytes run_size = std::min<Count>(distance, size - first) * block_size;
    visit(bytes_of(rotated, first * block_size, run_size), bytes_of(packed, filled, run_size));
    filled += run_size;
  }
  return bytes_of(packed, 0, filled);
}

}  // namespace

void alltoall_bruck(const Planner& plan, const RankBlocks& outgoing, const RankBlocks& incoming) {
  const Rank size = plan.size();
  const Bytes block_size = outgoing[0].size();
  // The block at index i has i places to travel, and does so one bit of i at a time.
  const Buffer rotated = plan.scratch(size * block_size);
  const Buffer leaving = plan.scratch(size / 2 * block_size);
  const Buffer arriving = plan.scratch(size / 2 * block_size);
  const Buffer from_mine_on = outgoing.joined({plan.rank(), size - plan.rank()});
  const Buffer before_mine = outgoing.joined({0, plan.rank()});
  plan.copy(from_mine_on, bytes_of(rotated, 0, from_mine_on.size()));
  plan.copy(before_mine, bytes_of(rotated, from_mine_on.size(), before_mine.size()));
  const auto pack = [&](const Buffer& run, const Buffer& packed) { plan.copy(run, packed); };
  const auto unpack = [&](const Buffer& run, const Buffer& packed) { plan.copy(packed, run); };
  for (Rank distance = 1; distance < size; distance *= 2) {
    const Buffer message = for_each_run(rotated, leaving, size, distance, pack);
    plan.send(plan.after(distance), message);
    plan.receive(plan.before(distance), bytes_of(arriving, 0, message.size()));
    plan.wait();
    for_each_run(rotated, arriving, size, distance, unpack);
  }
  for (Rank distance = 0; distance < size; ++distance) {
    plan.copy(bytes_of(rotated, distance * block_size, block_size), incoming[plan.before(distance)]);
  }
}

void alltoall_pairwise(const Planner& plan, const RankBlocks& outgoing, const RankBlocks& incoming) {
  // Sender and receiver both know that a block is empty, so a sparse exchange costs only what it moves.
  Rank in_round = 0;
  for (Rank distance = 1; distance < plan.size(); ++distance) {
    const Buffer leaving = outgoing[plan.after(distance)];
    const Buffer arriving = incoming[plan.before(distance)];
    if (leaving.size() != 0) {
      plan.send(plan.after(distance), leaving);
    }
    if (arriving.size() != 0) {
      plan.receive(plan.before(distance), arriving);
    }
    if (leaving.size() + arriving.size() != 0 && ++in_round % peers_per_round == 0) {
      plan.wait();
    }
  }
  plan.copy(outgoing[plan.rank()], incoming[plan.rank()]);
}

void alltoall_pairwise_in_place(const Planner& plan, const RankBlocks& /*outgoing*/,
                                const RankBlocks& incoming) {
  Bytes total = 0;
  Bytes largest = 0;
  for (Rank distance = 1; distance < plan.size(); ++distance) {
    const Bytes size = incoming[plan.after(distance)].size();
    total += size;
    largest = std::max(largest, size);
  }
  const Buffer staging = plan.scratch(std::max(largest, std::min(total, staging_per_round)));
  Bytes staged = 0;
  Rank in_round = 0;
  // Two ranks swap at the turn whose number is the sum of their ranks. All take the turns in one order, so it
  // does not matter that they end their rounds at different ones.
  for (Rank turn = 0; turn < plan.size(); ++turn) {
    const Rank partner = (turn - plan.rank() + plan.size()) % plan.size();
    const Buffer block = incoming[partner];
    if (partner == plan.rank() || block.size() == 0) {
      continue;
    }
    if (in_round == peers_per_round || staged + block.size() > staging.size()) {
      plan.wait();
      staged = 0;
      in_round = 0;
    }
    const Buffer saved = bytes_of(staging, staged, block.size());
    plan.copy(block, saved);
    plan.send(partner, saved);
    plan.receive(partner, block);
    staged += block.size();
    ++in_round;
  }
}

}  // namespace ductile::collective
