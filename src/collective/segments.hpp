#pragma once

#include <algorithm>

#include "collective/selection.hpp"

namespace ductile::collective {

inline ReductionShape shape_of(const ReductionPlanner& plan, const Array& input) {
  return {input.count, input.count * input.layout->size(), plan.is_commutative()};
}

/// Calls `plan_segment` with each segment's range of elements.
template <class PlanSegment>
void for_each_segment(const ReductionPlanner& plan, const Array& input, Count segment,
                      PlanSegment plan_segment) {
  for (Count first = 0; first < input.count; first += segment) {
    if (first != 0) {
      plan.wait();
    }
    plan_segment(Range{first, std::min(segment, input.count - first)});
  }
}

}  // namespace ductile::collective
