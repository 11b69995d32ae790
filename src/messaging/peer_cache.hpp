#pragma once

#include <array>
#include <cstdint>

#include "base/ids.hpp"

namespace ductile::messaging {

class Peer;

/// The peers of the ranks that a communicator has recently used. A hit also says that the rank is valid, and
/// that the context is not impaired. The endpoint's lock guards it.
class PeerCache {
 public:
  struct Entry {
    bool is_for(Rank wanted) const { return rank == wanted; }

    /// Wider than a rank, so that an empty entry is for none.
    std::int64_t rank = INT64_MAX;
    Peer* peer = nullptr;
  };

  /// Fibonacci hashing, since the neighbours in a grid are often a power of two apart.
  Entry& entry_for(Rank rank) { return entries_[static_cast<std::uint32_t>(rank) * 0x9e3779b1U >> 28]; }
  void clear() { entries_ = {}; }

 private:
  std::array<Entry, 16> entries_;
};

}  // namespace ductile::messaging
