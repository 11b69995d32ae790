#pragma once

// How the two requests of a partitioned operation find each other.
//
// They match in the order in which they were initialised. So each side counts its requests for a peer and
// tag, and both derive a context of their own from that count, without a message. In it, each partition of
// the sender is an ordinary message whose tag is its index. An outline goes ahead, once, to say how the
// sender has cut the data.

#include <cstdint>
#include <limits>
#include <map>
#include <tuple>

#include "base/ids.hpp"

namespace ductile::mpi {

struct PartitionOutline {
  Count partitions = 0;
  Bytes partition_size = 0;
};

/// No partition has this index.
inline constexpr Tag outline_tag = std::numeric_limits<Tag>::max();
/// No message has this tag.
inline constexpr Tag silent_tag = outline_tag - 1;

/// Counts a communicator's partitioned requests, for each peer and tag. Its endpoint's lock guards them.
class PartitionChannels {
 public:
  enum class Side : bool { sending, receiving };

  std::uint64_t next_number(Side side, Rank peer, Tag tag) { return first_ + counts_[{side, peer, tag}]++; }

  /// These two follow a rollback and the entry to the Reinit region: see Comm::reset and Comm::enter_region.
  void reset() { *this = {}; }
  void skip_far_ahead() {
    counts_.clear();
    first_ = std::uint64_t{1} << 48;
  }

 private:
  std::map<std::tuple<Side, Rank, Tag>, std::uint64_t> counts_;
  std::uint64_t first_ = 0;
};

}  // namespace ductile::mpi
