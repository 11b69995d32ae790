#pragma once

#include <array>

#include "collective/schedule/planner.hpp"
#include "collective/schedule/reduction.hpp"

namespace ductile::collective {

/// A planner for the algorithms that combine data, which they see as arrays of the reduction's elements.
class ReductionPlanner : public Planner {
 public:
  /// The uses of an algorithm's scratch arrays. One array serves each, however many segments there are.
  enum class Use { incoming, partial, second_partial };

  /// Which operand the data that arrives is.
  enum class Side { left, right };

  ReductionPlanner(const Planner& planner, const Reduction& reduction)
      : Planner(planner), reduction_(reduction) {
    schedule().demand_exact_sizes();
  }

  const Reduction& reduction() const { return reduction_; }
  bool is_commutative() const { return reduction_.is_commutative; }

  /// The program's items as an array of elements: they themselves if possible, or else a copy.
  Array input(const void* items, Count count) {
    return reduction_.is_direct(count) ? direct(items, count) : copy_of(items, count);
  }

  /// Where to put a result that is meant for the program's items. `deliver` then gets it there.
  Array output(void* items, Count count) {
    return reduction_.is_direct(count) ? direct(items, count) : allocate(reduction_.elements_in(count));
  }

  void deliver(const Array& result, void* items, Count count) {
    if (!reduction_.is_direct(count)) {
      wait();
      copy(result.buffer(), Buffer(items, count, *reduction_.item));
    }
  }

  Array allocate(Count count);

  Array scratch_for(Use use, Count count) {
    Scratch& scratch = scratch_[static_cast<std::size_t>(use)];
    if (scratch.count < count) {
      scratch = {allocate(count).base, count};
    }
    return {scratch.base, count, *reduction_.element};
  }

  /// Plans `out = left op right`. `out` may be either operand. If it is the left one, the right one is lost.
  void combine(const Array& left, const Array& right, const Array& out) {
    if (reduction_.kernel == nullptr) {
      return combine_by_function(left, right, out);
    }
    combine_by_kernel(left, right, out);
  }

  /// Receives an array, ends the round, and combines the array with `mine` into `out`. `mine` may be `out`,
  /// and is otherwise only read.
  void receive_and_combine(Rank source, Side side, const Array& mine, const Array& out) {
    const bool can_use_out = mine.base != out.base && (reduction_.kernel != nullptr || side == Side::right);
    const Array incoming = can_use_out ? out : scratch_for(Use::incoming, out.count);
    if (out.count >= fewest_to_combine_on_arrival &&
        try_combine_on_arrival(source, side, mine, incoming, out)) {
      return;
    }
    receive(source, incoming.buffer());
    wait();
    combine(side == Side::left ? incoming : mine, side == Side::left ? mine : incoming, out);
  }

  /// The same, with the lower rank's array on the left.
  void receive_and_combine(Rank source, const Array& mine, const Array& out) {
    receive_and_combine(source, source < rank() ? Side::left : Side::right, mine, out);
  }

 private:
  static constexpr Count fewest_to_combine_on_arrival = 512;

  struct Scratch {
    std::byte* base = nullptr;
    Count count = 0;
  };

  Array direct(const void* items, Count count) const {
    return {reduction_.first_element(items), reduction_.elements_in(count), *reduction_.element};
  }

  KernelStep& combine_by_kernel(const Array& left, const Array& right, const Array& out) {
    auto& step = schedule().add<KernelStep>();
    step.kernel = reduction_.kernel;
    step.left = left.base;
    step.right = right.base;
    step.out = out.base;
    step.count = out.count;
    return step;
  }

  bool try_combine_on_arrival(Rank source, Side side, const Array& mine, const Array& incoming,
                              const Array& out);
  Array copy_of(const void* items, Count count);
  void combine_by_function(const Array& left, const Array& right, const Array& out);

  const Reduction& reduction_;
  std::array<Scratch, 3> scratch_;
};

}  // namespace ductile::collective
