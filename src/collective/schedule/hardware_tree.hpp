#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "messaging/roster.hpp"

namespace ductile::collective {

/// The most ranks that all hear from each other in one round of a *wide* algorithm, and the most branches of
/// a tree's node. On one host a short message costs much less than a round does, above all where ranks take
/// turns on a processor.
inline constexpr Rank widest_group = 8;

/// One rank's neighbours in a tree.
struct TreeLinks {
  /// Nothing at the root.
  std::optional<Rank> parent;
  /// The farthest come first, since they have the most to do.
  std::vector<Rank> children;
};

/// A team's members on one host, by socket, NUMA node and last-level cache, as one of them sees them. Data
/// that goes down this tree enters each of those once. It decides only who sends to whom, so it may be out of
/// date, as after a restart, and cost nothing but time.
class HardwareTree final : public RefCounted {
 public:
  /// Numbers that are equal for members of one socket, of one NUMA node, and of one cache.
  using Place = std::array<std::uint64_t, 3>;

  /// There is a place for each member, and the caller is number `own`.
  HardwareTree(const messaging::Roster& members, Rank own, std::span<const Place> places,
               bool is_crowded = false);

  /// Whether the members are more than the processors, and so take turns.
  bool is_crowded() const { return is_crowded_; }

  TreeLinks links_for(Rank root) const;

  /// The members in an order in which those that share hardware follow one another, and the caller's position
  /// in it. Null if that is their own order.
  const messaging::Roster* reordered() const { return reordered_.get(); }
  Rank own_position() const { return positions_[own_]; }

 private:
  Rank own_;
  bool is_crowded_;
  std::vector<Rank> members_by_position_;
  std::vector<Rank> positions_;
  /// For each node from the top down to the caller: the first position of each branch, and the node's end.
  std::vector<std::vector<Rank>> branches_;
  Ref<const messaging::Roster> reordered_;
};

}  // namespace ductile::collective
