#pragma once

#include <cstddef>
#include <vector>

#include "base/ids.hpp"
#include "transport/shm/arena.hpp"
#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

/// The chunks through which one endpoint sends large payloads to all its peers.
///
/// They are used in turn. By the time that one comes round again it has left both sides' private caches, and
/// writing it does not have to take it back from the reader. More of them would only fill the shared cache.
class Pool {
 public:
  static constexpr Bytes chunk_size = 16 * kibibyte;
  static constexpr std::size_t most_chunks = 128;

  struct Chunk {
    Offset offset{};
    std::byte* data = nullptr;
    /// The chunk is free once the reader of this ring has passed `busy_until`.
    RingWriter* ring = nullptr;
    RingPosition busy_until = 0;
  };

  struct Search {
    Chunk* free = nullptr;
    /// Where none is free: whether the ring's own reader is going to free one. Other readers may be computing
    /// for hours, so they are never waited for.
    bool is_worth_waiting = false;
  };

  explicit Pool(Arena& arena) : arena_(arena) {}

  /// The next chunk for a frame on `ring`.
  Search find(const RingWriter& ring);

  /// The frame that was last published on `ring` refers to `chunk`.
  void lend(Chunk& chunk, RingWriter& ring);
  /// Frees every chunk that was lent for this ring.
  void reclaim(const RingWriter& ring);

 private:
  void allocate();

  Arena& arena_;
  std::vector<Chunk> chunks_;
  std::size_t next_ = 0;
};

}  // namespace ductile::transport::shm
