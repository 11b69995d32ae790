#include "collective/schedule/hardware_tree.hpp"

#include <algorithm>
#include <map>
#include <numeric>

namespace ductile::collective {
namespace {

using Place = HardwareTree::Place;

/// Renumbers each part of the hardware as its first member, so that sorting leaves a compact binding alone.
std::vector<Place> numbered_by_first_member(std::span<const Place> places) {
  std::vector<Place> numbered(places.size());
  for (std::size_t level = 0; level < Place().size(); ++level) {
    std::map<std::uint64_t, std::uint64_t> first_members;
    for (std::size_t member = 0; member < places.size(); ++member) {
      numbered[member][level] = first_members.try_emplace(places[member][level], member).first->second;
    }
  }
  return numbered;
}

/// Divides the positions from `first` up to `end` by the largest hardware that they do not all share, or else
/// one by one. Where that gives too many branches, neighbours are bundled.
std::vector<Rank> divide(std::span<const Place> sorted, Rank first, Rank end) {
  const auto level = static_cast<std::size_t>(std::ranges::mismatch(sorted[first], sorted[end - 1]).in1 -
                                              sorted[first].begin());
  std::vector<Rank> parts{first};
  for (Rank position = first + 1; position < end; ++position) {
    if (level == Place().size() || sorted[position][level] != sorted[position - 1][level]) {
      parts.push_back(position);
    }
  }
  std::size_t bundle = 1;
  while (bundle * widest_group < parts.size()) {
    bundle *= widest_group;
  }
  std::vector<Rank> starts;
  for (std::size_t part = 0; part < parts.size(); part += bundle) {
    starts.push_back(parts[part]);
  }
  starts.push_back(end);
  return starts;
}

}  // namespace

HardwareTree::HardwareTree(const messaging::Roster& members, Rank own, std::span<const Place> places,
                           bool is_crowded)
    : own_(own), is_crowded_(is_crowded), members_by_position_(places.size()), positions_(places.size()) {
  const std::vector<Place> numbered = numbered_by_first_member(places);
  std::iota(members_by_position_.begin(), members_by_position_.end(), 0);
  std::stable_sort(members_by_position_.begin(), members_by_position_.end(),
                   [&](Rank left, Rank right) { return numbered[left] < numbered[right]; });
  std::vector<Place> sorted;
  std::vector<Address> addresses;
  for (const Rank member : members_by_position_) {
    positions_[member] = static_cast<Rank>(sorted.size());
    sorted.push_back(numbered[member]);
    addresses.push_back(members[member]);
  }
  if (!std::ranges::is_sorted(members_by_position_)) {
    reordered_ = make_ref<messaging::Roster>(addresses);
  }
  for (Rank first = 0, end = members.size(); end - first > 1;) {
    const auto next =
        std::ranges::upper_bound(branches_.emplace_back(divide(sorted, first, end)), own_position());
    first = next[-1];
    end = *next;
  }
}

TreeLinks HardwareTree::links_for(Rank root) const {
  // The root heads each node that it is in, and the first member heads any other.
  const auto head_of = [&](Rank first, Rank end) {
    return positions_[root] >= first && positions_[root] < end ? root : members_by_position_[first];
  };
  TreeLinks links;
  for (const std::vector<Rank>& starts : branches_) {
    const Rank head = head_of(starts.front(), starts.back());
    for (std::size_t branch = 0; branch + 1 < starts.size(); ++branch) {
      const Rank branch_head = head_of(starts[branch], starts[branch + 1]);
      if (head == own_ && branch_head != own_) {
        links.children.push_back(branch_head);
      } else if (head != own_ && branch_head == own_) {
        links.parent = head;
      }
    }
  }
  return links;
}

}  // namespace ductile::collective
