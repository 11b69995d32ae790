#include "collective/hierarchical_planner.hpp"

#include "collective/selection.hpp"

namespace ductile::collective {
namespace {

std::vector<Buffer> buffers_by_host(const HostGrouping& grouping, const RankBlocks& collected) {
  std::vector<Buffer> buffers(grouping.hosts());
  for (Rank host = 0; host < grouping.hosts(); ++host) {
    buffers[host] = collected.joined(grouping.positions_on(host));
  }
  return buffers;
}

}  // namespace

void HierarchicalPlanner::spread(const Buffer& buffer) const {
  host_.wait();
  choose_broadcast(host_.size(), buffer.size(), Reach::one_host)(host_, buffer, leader);
}

RankBlocks HierarchicalPlanner::collect(const Buffer& mine) const {
  RankBlocks collected;
  RankBlocks from_here;
  if (is_leader()) {
    collected = {host_.scratch(team_.size() * mine.size()).data(), mine.size()};
    from_here = {collected[grouping_.positions_on(grouping_.own_host()).first].data(), mine.size()};
  }
  choose_gather(host_.size(), mine.size())(host_, mine, from_here, leader);
  host_.wait();
  return collected;
}

void HierarchicalPlanner::share_among_leaders(const RankBlocks& collected) const {
  const std::vector<Buffer> buffers = buffers_by_host(grouping_, collected);
  Allgather& allgather =
      choose_allgather(leaders_.size(), collected.total_size({0, team_.size()}), false, Reach::several_hosts);
  allgather(leaders_, buffers[leaders_.rank()], RankBlocks(buffers));
  leaders_.wait();
}

void HierarchicalPlanner::gather_at_leader(const RankBlocks& collected, Rank host) const {
  const std::vector<Buffer> buffers = buffers_by_host(grouping_, collected);
  gather_linear(leaders_, buffers[leaders_.rank()], RankBlocks(buffers), host);
  leaders_.wait();
}

}  // namespace ductile::collective
