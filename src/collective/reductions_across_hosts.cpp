// An exact operation is reduced host by host. Any other keeps the tree that it has on one host, and the hosts
// decide only who evaluates each node.

#include <bit>
#include <utility>

#include "collective/across_hosts.hpp"
#include "collective/algorithms/hypercube.hpp"
#include "collective/hierarchical_planner.hpp"
#include "collective/segments.hpp"

namespace ductile::collective {
namespace {

bool can_reduce_host_by_host(const ReductionPlanner& plan, const HostGrouping& grouping, const Array& input) {
  return plan.reduction().is_exact() || (grouping.is_aligned() && is_short(shape_of(plan, input)));
}

void reduce_host_by_host(const HierarchicalPlanner& hierarchy, const Reduction& reduction, const Array& input,
                         const Array& output, Rank root) {
  ReductionPlanner host(hierarchy.host(), reduction);
  ReductionPlanner leaders(hierarchy.leaders(), reduction);
  const HierarchicalPlanner::RankLocation goal = hierarchy.location_of(root);
  const bool is_root = hierarchy.team().rank == root;
  const Count length = choose_segment(leaders.size(), shape_of(host, input));
  const Array room = hierarchy.is_leader() && !is_root ? host.allocate(length) : Array();
  for_each_segment(host, input, length, [&](Range segment) {
    const ReductionShape shape = shape_of(host, input[segment]);
    Reduce& within_host = choose_reduce(host.size(), shape);
    if (!hierarchy.is_leader()) {
      within_host(host, input[segment], {}, HierarchicalPlanner::leader);
      if (is_root) {
        host.wait();
        host.receive(HierarchicalPlanner::leader, output[segment].buffer());
      }
      return;
    }
    const Array partial = is_root ? output[segment] : room[{0, segment.size}];
    within_host(host, input[segment], partial, HierarchicalPlanner::leader);
    host.wait();
    choose_reduce(leaders.size(), shape)(leaders, partial, partial, goal.host);
    if (goal.place && !is_root) {
      host.wait();
      host.send(*goal.place, partial.buffer());
    }
  });
}

void allreduce_host_by_host(const HierarchicalPlanner& hierarchy, const Reduction& reduction,
                            const Array& input, const Array& output) {
  ReductionPlanner host(hierarchy.host(), reduction);
  ReductionPlanner leaders(hierarchy.leaders(), reduction);
  for_each_segment(host, input, choose_segment(leaders.size(), shape_of(host, input)), [&](Range segment) {
    const Array result = output[segment];
    const ReductionShape shape = shape_of(host, result);
    choose_reduce(host.size(), shape)(host, input[segment], result, HierarchicalPlanner::leader);
    if (hierarchy.is_leader()) {
      host.wait();
      choose_allreduce(leaders.size(), shape, Reach::several_hosts)(leaders, result, result);
    }
    hierarchy.spread(result.buffer());
  });
}

/// Evaluates a whole tree at one rank, from every rank's packed input.
class LocalTreeEvaluation {
 public:
  LocalTreeEvaluation(ReductionPlanner& plan, const HostGrouping& grouping, const RankBlocks& inputs,
                      const Array& output)
      : plan_(plan), grouping_(grouping), inputs_(inputs), output_(output) {}

  /// Evaluates the tree of `reduce_binomial`.
  void of_binomial_tree() {
    evaluate(plan_.size(), [&](Rank rank) { push(rank); });
  }

  /// Evaluates the tree of `allreduce_recursive_doubling`.
  void of_hypercube() {
    const Hypercube cube(plan_.size());
    evaluate(cube.corners(), [&](Rank corner) {
      const Rank first = cube.first_rank_of(corner);
      push(first);
      if (const std::optional<Rank> mate = cube.mate_of(first)) {
        push(*mate);
        combine_latest();
      }
    });
  }

 private:
  /// The subtrees are the aligned runs of leaves. Each is combined as soon as it is whole.
  void evaluate(Rank leaves, FunctionRef<void(Rank)> push_leaf) {
    for (Rank leaf = 0; leaf < leaves; ++leaf) {
      push_leaf(leaf);
      for (int ended = std::countr_one(static_cast<std::uint32_t>(leaf)); ended > 0; --ended) {
        combine_latest();
      }
    }
    while (depth_ > 1) {
      combine_latest();
    }
    plan_.copy(stack_.front().buffer(), output_.buffer());
  }

  void push(Rank rank) {
    if (depth_ == stack_.size()) {
      stack_.push_back(plan_.allocate(output_.count));
    }
    plan_.copy(inputs_[grouping_.position_of(rank)], stack_[depth_++].buffer());
  }

  /// The result goes into the right operand, which is what a program's function overwrites.
  void combine_latest() {
    --depth_;
    plan_.combine(stack_[depth_ - 1], stack_[depth_], stack_[depth_]);
    std::swap(stack_[depth_ - 1], stack_[depth_]);
  }

  ReductionPlanner& plan_;
  const HostGrouping& grouping_;
  RankBlocks inputs_;
  Array output_;
  std::vector<Array> stack_;
  std::size_t depth_ = 0;
};

bool can_evaluate_alone(const ReductionPlanner& plan, const Array& input) {
  ReductionShape of_all = shape_of(plan, input);
  of_all.size *= plan.size();
  return plan.size() <= HostGrouping::most_positions && is_short(of_all);
}

void reduce_at_one_leader(const HierarchicalPlanner& hierarchy, ReductionPlanner& plan, const Array& input,
                          const Array& output, Rank root) {
  const HierarchicalPlanner::RankLocation goal = hierarchy.location_of(root);
  const bool is_root = plan.rank() == root;
  const RankBlocks inputs = hierarchy.collect(input.buffer());
  if (!hierarchy.is_leader()) {
    if (is_root) {
      hierarchy.host().receive(HierarchicalPlanner::leader, output.buffer());
    }
    return;
  }
  hierarchy.gather_at_leader(inputs, goal.host);
  if (goal.place) {
    const Array result = is_root ? output : plan.allocate(input.count);
    LocalTreeEvaluation(plan, hierarchy.grouping(), inputs, result).of_binomial_tree();
    if (!is_root) {
      hierarchy.host().send(*goal.place, result.buffer());
    }
  }
}

void allreduce_at_each_leader(const HierarchicalPlanner& hierarchy, ReductionPlanner& plan,
                              const Array& input, const Array& output) {
  const RankBlocks inputs = hierarchy.collect(input.buffer());
  if (hierarchy.is_leader()) {
    hierarchy.share_among_leaders(inputs);
    LocalTreeEvaluation(plan, hierarchy.grouping(), inputs, output).of_hypercube();
  }
  hierarchy.spread(output.buffer());
}

}  // namespace

bool try_reduce_across_hosts(ReductionPlanner& plan, const Team& team, const Array& input,
                             const Array& output, Rank root) {
  const HostGrouping* grouping = team.hosts->grouping();
  if (grouping == nullptr) {
    return false;
  }
  if (can_reduce_host_by_host(plan, *grouping, input)) {
    reduce_host_by_host({plan.schedule(), team, *grouping}, plan.reduction(), input, output, root);
  } else if (can_evaluate_alone(plan, input)) {
    reduce_at_one_leader({plan.schedule(), team, *grouping}, plan, input, output, root);
  } else {
    return false;
  }
  return true;
}

bool try_allreduce_across_hosts(ReductionPlanner& plan, const Team& team, const Array& input,
                                const Array& output) {
  const HostGrouping* grouping = team.hosts->grouping();
  if (grouping == nullptr) {
    return false;
  }
  if (can_reduce_host_by_host(plan, *grouping, input)) {
    allreduce_host_by_host({plan.schedule(), team, *grouping}, plan.reduction(), input, output);
  } else if (can_evaluate_alone(plan, input)) {
    allreduce_at_each_leader({plan.schedule(), team, *grouping}, plan, input, output);
  } else if (is_short(shape_of(plan, input))) {
    reduce_on_hypercube(plan, input, output);
    plan.wait();
    return try_broadcast_across_hosts(plan.schedule(), team, output.buffer(), 0);
  } else {
    return false;
  }
  return true;
}

}  // namespace ductile::collective
