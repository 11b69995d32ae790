#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "collective/schedule/blocks.hpp"

namespace ductile::collective {

/// Fits any number of ranks to the corners of a hypercube, in rank order. The ranks that are too many make
/// pairs with their neighbours, from rank 0 on. One of each pair acts for both: the lower one, unless the
/// higher one is `preferred`.
class Hypercube {
 public:
  explicit Hypercube(Rank size, Rank preferred = 0)
      : corners_(static_cast<Rank>(std::bit_floor(static_cast<std::uint32_t>(size)))),
        pairs_(size - corners_),
        preferred_(preferred) {}

  Rank corners() const { return corners_; }
  Rank corner_of(Rank rank) const { return rank < 2 * pairs_ ? rank / 2 : rank - pairs_; }
  /// The lowest rank of a corner. For the number of corners, the number of ranks.
  Rank first_rank_of(Rank corner) const { return corner < pairs_ ? 2 * corner : corner + pairs_; }
  Rank acting_for(Rank corner) const {
    return corner == corner_of(preferred_) ? preferred_ : first_rank_of(corner);
  }
  bool is_acting(Rank rank) const { return rank >= 2 * pairs_ || acting_for(rank / 2) == rank; }

  /// The other rank of a pair.
  std::optional<Rank> mate_of(Rank rank) const {
    return rank < 2 * pairs_ ? std::optional(rank ^ 1) : std::nullopt;
  }

 private:
  Rank corners_;
  Rank pairs_;
  Rank preferred_;
};

}  // namespace ductile::collective
