#include "collective/algorithms/algorithms.hpp"

namespace ductile::collective {
namespace {

/// An inclusive scan over the ranks from `first` on.
void scan_from(ReductionPlanner& plan, Rank first, const Array& input, const Array& output) {
  Array mine = input;
  for (Rank distance = 1; distance < plan.size() - first; distance *= 2) {
    if (distance < plan.size() - plan.rank()) {
      plan.send(plan.rank() + distance, mine.buffer());
    }
    if (plan.rank() - distance >= first) {
      plan.receive_and_combine(plan.rank() - distance, mine, output);
      mine = output;
    }
  }
  plan.copy(mine.buffer(), output.buffer());
}

}  // namespace

void scan_recursive_doubling(ReductionPlanner& plan, const Array& input, const Array& output) {
  scan_from(plan, 0, input, output);
}

void exscan_recursive_doubling(ReductionPlanner& plan, const Array& input, const Array& output) {
  if (plan.rank() + 1 < plan.size()) {
    plan.send(plan.rank() + 1, input.buffer());
  }
  if (plan.rank() == 0) {
    return;
  }
  const Array shifted =
      input.base == output.base ? plan.scratch_for(ReductionPlanner::Use::partial, input.count) : output;
  plan.receive(plan.rank() - 1, shifted.buffer());
  plan.wait();
  scan_from(plan, 1, shifted, output);
}

}  // namespace ductile::collective
