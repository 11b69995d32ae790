#include "collective/schedule/reduction_planner.hpp"

#include <algorithm>

#include "base/checked.hpp"
#include "collective/schedule/reduce_on_arrival.hpp"

namespace ductile::collective {

Array ReductionPlanner::allocate(Count count) {
  const datatype::Layout& element = *reduction_.element;
  // A function may assign whole structs, so all of each extent must be there, and not only the data.
  const Displacement true_upper_bound = element.true_lower_bound() + element.true_extent();
  const Displacement last = checked_multiply(std::max<Count>(count - 1, 0), element.extent());
  const Displacement low = checked_add(std::min(element.lower_bound(), element.true_lower_bound()),
                                       std::min<Displacement>(last, 0));
  const Displacement high =
      checked_add(std::max(element.upper_bound(), true_upper_bound), std::max<Displacement>(last, 0));
  // The base is as well aligned as that of the program's own array.
  const Displacement start = low & ~static_cast<Displacement>(ScheduleMemory::alignment - 1);
  const std::byte* memory = schedule().memory().allocate(static_cast<Bytes>(checked_add(high, -start)));
  return {datatype::displaced(memory, -start), count, element};
}

Array ReductionPlanner::copy_of(const void* items, Count count) {
  const Array elements = allocate(reduction_.elements_in(count));
  copy(Buffer(items, count, *reduction_.item), elements.buffer());
  return elements;
}

bool ReductionPlanner::try_combine_on_arrival(Rank source, Side side, const Array& mine,
                                              const Array& incoming, const Array& out) {
  if (reduction_.kernel == nullptr || !reduction_.element->is_contiguous(2) ||
      !schedule().is_free_for(mine.buffer(), out.buffer())) {
    return false;
  }
  messaging::Receive& arrival = add_receive(source, incoming.buffer());
  wait();
  const bool is_left = side == Side::left;
  KernelStep& step = combine_by_kernel(is_left ? incoming : mine, is_left ? mine : incoming, out);
  step.element_size = reduction_.element->size();
  arrival.consumer = &schedule().memory().make<ReduceOnArrival>(step, is_left);
  return true;
}

void ReductionPlanner::combine_by_function(const Array& left, const Array& right, const Array& out) {
  if (out.count == 0) {
    return;
  }
  // The function overwrites its right operand.
  const Array& inout = out.base == left.base ? right : out;
  copy(right.buffer(), inout.buffer());
  schedule().keep(*reduction_.function);
  auto& step = schedule().add<CallStep>();
  step.function = reduction_.function;
  step.in = left.base;
  step.inout = inout.base;
  step.count = out.count;
  copy(inout.buffer(), out.buffer());
}

}  // namespace ductile::collective
