#include "collective/schedule/host_grouping.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace ductile::collective {

HostGrouping::HostGrouping(const messaging::Roster& roster, Rank rank, const HostMap& map) : map_(map) {
  const HostId here = map.host_of(roster[rank].process);
  std::vector<Address> leaders;
  std::vector<Address> host_members;
  std::vector<Rank> sizes;
  for (Rank other = 0; other < roster.size(); ++other) {
    const HostId host = map.host_of(roster[other].process);
    const auto [entry, is_new] = numbers_.try_emplace(host, static_cast<Rank>(leaders.size()));
    if (is_new) {
      leaders.push_back(roster[other]);
      sizes.push_back(0);
    }
    ++sizes[entry->second];
    is_in_blocks_ &= entry->second + 1 == std::ssize(leaders);
    if (host == here) {
      host_members.push_back(roster[other]);
    }
  }
  leaders_ = make_ref<messaging::Roster>(leaders);
  host_members_ = make_ref<messaging::Roster>(host_members);
  own_host_ = numbers_.at(here);
  own_place_ = host_members_->rank_of(roster[rank]).value();
  starts_.resize(sizes.size() + 1);
  std::partial_sum(sizes.begin(), sizes.end(), starts_.begin() + 1);
  is_aligned_ = is_in_blocks_ && std::has_single_bit(host_members.size()) &&
                std::ranges::count(sizes, sizes.front()) == hosts();
  if (!is_in_blocks_ && roster.size() <= most_positions) {
    find_positions(roster);
  }
}

void HostGrouping::find_positions(const messaging::Roster& roster) {
  std::vector<Rank> next = starts_;
  for (Rank rank = 0; rank < roster.size(); ++rank) {
    positions_.push_back(next[host_of(roster[rank])]++);
  }
}

const HostGrouping* TeamHosts::grouping() const {
  std::call_once(has_grouped_, [this] {
    const Rank hosts = grouping_.emplace(*roster_, rank_, *map_).hosts();
    is_one_host_ = hosts == 1;
    if (is_one_host_ || hosts == roster_->size()) {
      grouping_.reset();
    }
  });
  return grouping_ ? &*grouping_ : nullptr;
}

}  // namespace ductile::collective
