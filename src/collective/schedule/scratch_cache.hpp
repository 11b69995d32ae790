#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <vector>

#include "base/ids.hpp"

namespace ductile::collective {

/// Keeps a few large blocks of memory between collectives, because touching fresh pages costs several times
/// as much as the copy that fills them. Any thread may use it.
class ScratchCache {
 public:
  struct Block {
    std::unique_ptr<std::byte[]> memory;
    Bytes size = 0;
  };

  /// The allocator itself keeps blocks that are smaller.
  static constexpr Bytes smallest_block = 64 * kibibyte;
  static constexpr std::size_t most_blocks = 8;
  static constexpr Bytes most_bytes = 16 * mebibyte;

  ScratchCache() { blocks_.reserve(most_blocks + 1); }

  /// A new block. Fails with `no_mem`.
  static Block allocate(Bytes size);

  /// A block of at least `size` bytes.
  Block take(Bytes size);
  void give_back(Block block) noexcept;

  Bytes cached_bytes() const { return cached_bytes_; }

 private:
  std::mutex mutex_;
  /// The one that was given back longest ago comes first.
  std::vector<Block> blocks_;
  Bytes cached_bytes_ = 0;
};

}  // namespace ductile::collective
