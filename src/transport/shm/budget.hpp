#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>

#include "base/ids.hpp"
#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

/// An endpoint's share of its host's memory for messages. When 256 ranks all talk to each other, their small
/// rings take 64 MiB, their large ones 24 MiB and their pools 32 MiB.
class Budget {
 public:
  explicit Budget(std::size_t ranks_on_host = 1) : ranks_(std::max<std::size_t>(ranks_on_host, 1)) {}

  bool has_peers() const { return ranks_ > 1; }
  /// Whether there is enough for every ring to start large, and every reader to map every pool in advance.
  bool is_ample() const { return large_rings() >= ranks_; }
  /// How many of an endpoint's small rings may grow, where the budget is not ample.
  std::size_t large_rings() const {
    return std::max<std::size_t>(24 * mebibyte / ranks_ / Ring::size_for(Ring::large_capacity), 8);
  }
  /// How long a full pool waits for other readers, before it grows or is passed by. A reader that is in an
  /// MPI call frees a chunk far sooner, unless it must wait for its processor.
  os::Nanoseconds pool_patience() const {
    static const std::size_t processors = std::max(std::thread::hardware_concurrency(), 1U);
    const auto turns = static_cast<os::Nanoseconds>(is_ample() ? 1 : divide_rounding_up(ranks_, processors));
    return std::min(turns * turns * os::millisecond, os::second);
  }

  /// What a pool starts with.
  Bytes pool_size() const { return std::max(32 * mebibyte / ranks_, 128 * kibibyte); }

 private:
  std::size_t ranks_;
};

}  // namespace ductile::transport::shm
