// The collectives that combine data.

#include <numeric>
#include <vector>

#include "collective/across_hosts.hpp"
#include "collective/collectives.hpp"
#include "collective/intercomm_planner.hpp"
#include "collective/segments.hpp"
#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

void reduce(ReductionPlanner& plan, const Array& input, const Array& output, Rank root) {
  const ReductionShape shape = shape_of(plan, input);
  Reduce& algorithm = choose_reduce(plan.size(), shape);
  for_each_segment(plan, input, choose_segment(plan.size(), shape), [&](Range segment) {
    algorithm(plan, input[segment], plan.rank() == root ? output[segment] : Array(), root);
  });
}

inline void reduce_everywhere(ReductionPlanner& plan, Allreduce& algorithm, const Array& input,
                              const Array& output) {
  const Count length = choose_segment(plan.size(), shape_of(plan, input));
  if (length == input.count) [[likely]] {
    return algorithm(plan, input, output);
  }
  for_each_segment(plan, input, length,
                   [&](Range segment) { algorithm(plan, input[segment], output[segment]); });
}

/// Reduces one side of an intercommunicator. It returns the result, which only the leader has.
Buffer reduce_to_leader(const IntercommPlanner& inter, const ReductionArguments& data, Count count) {
  ReductionPlanner plan(inter.side(), data.reduction);
  const Array input = plan.input(data.input, count);
  if (plan.size() == 1) {
    return input.buffer();
  }
  const Array result = plan.allocate(inter.is_leader() ? input.count : 0);
  reduce(plan, input, result, IntercommPlanner::leader);
  plan.wait();
  return result.buffer();
}

void reduce_between_sides(const IntercommPlanner& inter, const ReductionArguments& data, Count count,
                          Rank root) {
  if (root == root_is_here) {
    inter.across().schedule().demand_exact_sizes();
    inter.across().receive(IntercommPlanner::leader, Buffer(data.output, count, *data.reduction.item));
    return;
  }
  const Buffer result = reduce_to_leader(inter, data, count);
  if (inter.is_leader()) {
    inter.across().send(root, result);
  }
}

void reduce_scatter_between_sides(const IntercommPlanner& inter, const ReductionArguments& data,
                                  std::span<const Count> counts, Count total) {
  const Planner& side = inter.side();
  const Buffer theirs = side.scratch(inter.is_leader() ? data.reduction.size_of(total) : 0);
  inter.swap_between_leaders(reduce_to_leader(inter, data, total), theirs);
  std::vector<Buffer> blocks;
  if (inter.is_leader()) {
    Bytes offset = 0;
    for (const Count count : counts) {
      blocks.push_back(bytes_of(theirs, offset, data.reduction.size_of(count)));
      offset += blocks.back().size();
    }
  }
  scatter_linear(side, RankBlocks(blocks), Buffer(data.output, counts[side.rank()], *data.reduction.item),
                 IntercommPlanner::leader);
}

void scan(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count,
          Allreduce& algorithm, bool has_result) {
  if (data.reduction.size_of(count) == 0) {
    return;
  }
  ReductionPlanner plan(Planner::among_peers(schedule, team), data.reduction);
  const Array input = plan.input(data.input, count);
  const Array output = has_result ? plan.output(data.output, count) : input;
  reduce_everywhere(plan, algorithm, input, output);
  if (has_result) {
    plan.deliver(output, data.output, count);
  }
}

}  // namespace

void plan_reduce(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count,
                 Rank root) {
  if (root == root_is_in_own_group || data.reduction.size_of(count) == 0) {
    return;
  }
  if (team.is_inter()) {
    reduce_between_sides(IntercommPlanner(schedule, team), data, count, root);
    return;
  }
  ReductionPlanner plan(Planner::among_peers(schedule, team), data.reduction);
  const Array input = plan.input(data.input, count);
  const Array output = team.rank == root ? plan.output(data.output, count) : Array();
  if (!team.hosts || !try_reduce_across_hosts(plan, team, input, output, root)) {
    reduce(plan, input, output, root);
  }
  if (team.rank == root) {
    plan.deliver(output, data.output, count);
  }
}

void plan_allreduce(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count) {
  if (data.reduction.size_of(count) == 0) {
    return;
  }
  if (team.is_inter()) {
    const IntercommPlanner inter(schedule, team);
    const Buffer theirs(data.output, count, *data.reduction.item);
    inter.swap_between_leaders(reduce_to_leader(inter, data, count), theirs);
    inter.spread(theirs);
    return;
  }
  ReductionPlanner plan(Planner::among_peers(schedule, team), data.reduction);
  const Array input = plan.input(data.input, count);
  const Array output = plan.output(data.output, count);
  if (!team.hosts || !try_allreduce_across_hosts(plan, team, input, output)) {
    const ReductionShape shape = shape_of(plan, input);
    Allreduce& algorithm = plan.is_crowded() && is_for_one_rank_to_combine(shape)
                               ? allreduce_central
                               : choose_allreduce(plan.size(), shape, reach_of(team));
    if (plan.hardware() != nullptr && data.reduction.is_exact()) {
      plan.in_hardware_order(team, [&](const Planner& near_first) {
        ReductionPlanner reordered(near_first, data.reduction);
        reduce_everywhere(reordered, algorithm, input, output);
      });
    } else {
      reduce_everywhere(plan, algorithm, input, output);
    }
  }
  plan.deliver(output, data.output, count);
}

void plan_reduce_scatter(Schedule& schedule, const Team& team, const ReductionArguments& data,
                         std::span<const Count> counts) {
  const Count total = std::accumulate(counts.begin(), counts.end(), Count{0});
  if (data.reduction.size_of(total) == 0) {
    return;
  }
  if (team.is_inter()) {
    reduce_scatter_between_sides(IntercommPlanner(schedule, team), data, counts, total);
    return;
  }
  std::vector<Count> starts(counts.size() + 1);
  for (std::size_t rank = 0; rank < counts.size(); ++rank) {
    starts[rank + 1] = starts[rank] + data.reduction.elements_in(counts[rank]);
  }
  ReductionPlanner plan(Planner::among_peers(schedule, team), data.reduction);
  const Array input = plan.input(data.input, total);
  const Array output = plan.output(data.output, counts[team.rank]);
  choose_reduce_scatter(plan.size(), shape_of(plan, input))(plan, input, output, starts);
  plan.deliver(output, data.output, counts[team.rank]);
}

void plan_scan(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count) {
  scan(schedule, team, data, count, scan_recursive_doubling, true);
}

void plan_exscan(Schedule& schedule, const Team& team, const ReductionArguments& data, Count count) {
  scan(schedule, team, data, count, exscan_recursive_doubling, team.rank != 0);
}

}  // namespace ductile::collective
