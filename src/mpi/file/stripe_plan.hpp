#pragma once

#include <limits>
#include <optional>
#include <span>

#include <vector>
#include "mpi/file/hints.hpp"
#include "mpi/file/storage.hpp"

namespace ductile::mpi::io {

/// Stands for an offset where a rank has nothing, or nothing left.
inline constexpr Displacement nowhere = std::numeric_limits<Displacement>::max();

/// What a rank tells the others of its part in a collective access.
struct Summary {
  Extent extent{nowhere, 0};
  Bytes size = 0;
  Bytes runs = 0;
  std::uint32_t is_out_of_order = 0;
  HostId host{};
};

/// How a collective access is shared out. The file is cut into stripes, which are assigned to the aggregators
/// round-robin, and a round covers one stripe of each.
struct StripePlan {
  /// Nothing if it is faster for each rank to access its own part.
  static std::optional<StripePlan> choose(std::span<const Summary> summaries, const Hints& hints);

  Displacement start_of_stripe_with(Displacement offset) const { return offset - offset % stripe_size; }
  Rank aggregator_of(Displacement offset) const {
    return aggregators[offset / stripe_size % std::ssize(aggregators)];
  }

  Displacement first_offset;
  Displacement stripe_size;
  std::vector<Rank> aggregators;
};

}  // namespace ductile::mpi::io
