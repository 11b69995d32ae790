#pragma once

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <vector>

#include "base/host_map.hpp"
#include "collective/schedule/blocks.hpp"
#include "messaging/roster.hpp"

namespace ductile::collective {

/// A team's ranks by host, as one of them sees them. The lowest rank of each host leads it, and hosts are
/// numbered in the order of their leaders. A rank's *position* is its place in a list of all, host by host.
class HostGrouping {
 public:
  /// Positions that differ from ranks are kept only for a team of at most this size.
  static constexpr Rank most_positions = 256;

  HostGrouping(const messaging::Roster& roster, Rank rank, const HostMap& map) : map_(map) {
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

  Rank hosts() const { return leaders_->size(); }
  Rank own_host() const { return own_host_; }
  Rank host_of(Address member) const { return numbers_.at(map_.host_of(member.process)); }

  const messaging::Roster& leaders() const { return *leaders_; }
  /// The members on this rank's host, and which of them it is.
  const messaging::Roster& host_members() const { return *host_members_; }
  Rank own_place() const { return own_place_; }

  Range positions_on(Rank host) const { return {starts_[host], starts_[host + 1] - starts_[host]}; }
  bool knows_positions() const { return is_in_blocks_ || !positions_.empty(); }
  Rank position_of(Rank rank) const { return is_in_blocks_ ? rank : positions_[rank]; }

  /// Whether each host has the next 2^k ranks. Its ranks are then one subtree of a short reduction's tree,
  /// and the rest of that tree is the one that the leaders would use by themselves.
  bool is_aligned() const { return is_aligned_; }

 private:
  void find_positions(const messaging::Roster& roster) {
    std::vector<Rank> next = starts_;
    for (Rank rank = 0; rank < roster.size(); ++rank) {
      positions_.push_back(next[host_of(roster[rank])]++);
    }
  }

  const HostMap& map_;
  std::map<HostId, Rank> numbers_;
  Ref<const messaging::Roster> leaders_;
  Ref<const messaging::Roster> host_members_;
  Rank own_host_ = 0;
  Rank own_place_ = 0;
  /// The first position of each host, and the number of ranks.
  std::vector<Rank> starts_;
  std::vector<Rank> positions_;
  bool is_in_blocks_ = true;
  bool is_aligned_ = false;
};

/// Which hosts a team's members are on, in a job that has several. All its ranks must have maps that agree on
/// its members, for as long as it lasts.
class TeamHosts final : public RefCounted {
 public:
  TeamHosts(Ref<const messaging::Roster> roster, Rank rank, std::shared_ptr<const HostMap> map)
      : roster_(std::move(roster)), rank_(rank), map_(std::move(map)) {}

  /// It is worked out on first use. Null if it would save nothing: all share a host, or no two do.
  const HostGrouping* grouping() const {
    std::call_once(has_grouped_, [this] {
      const Rank hosts = grouping_.emplace(*roster_, rank_, *map_).hosts();
      is_one_host_ = hosts == 1;
      if (is_one_host_ || hosts == roster_->size()) {
        grouping_.reset();
      }
    });
    return grouping_ ? &*grouping_ : nullptr;
  }

  bool is_one_host() const { return grouping() == nullptr && is_one_host_; }

 private:
  Ref<const messaging::Roster> roster_;
  Rank rank_;
  std::shared_ptr<const HostMap> map_;
  mutable std::once_flag has_grouped_;
  mutable std::optional<HostGrouping> grouping_;
  mutable bool is_one_host_ = false;
};

}  // namespace ductile::collective
