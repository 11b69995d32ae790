#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <new>
#include <vector>

#include "base/error.hpp"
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
  static Block allocate(Bytes size) {
    Block block{std::unique_ptr<std::byte[]>(new (std::nothrow) std::byte[size]), size};
    if (!block.memory) {
      fail(ErrorClass::no_mem, "there is no memory for the {} bytes that the collective works in", size);
    }
    return block;
  }

  /// A block of at least `size` bytes.
  Block take(Bytes size) {
    const std::lock_guard lock(mutex_);
    const auto fitting = std::find_if(blocks_.rbegin(), blocks_.rend(), [size](const Block& block) {
      return size <= block.size && block.size / 2 <= size;
    });
    if (fitting == blocks_.rend()) {
      return allocate(size);
    }
    Block block = std::move(*fitting);
    blocks_.erase(std::prev(fitting.base()));
    cached_bytes_ -= block.size;
    return block;
  }

  void give_back(Block block) noexcept {
    if (block.size > most_bytes) {
      return;
    }
    const std::lock_guard lock(mutex_);
    cached_bytes_ += block.size;
    blocks_.push_back(std::move(block));
    while (blocks_.size() > most_blocks || cached_bytes_ > most_bytes) {
      cached_bytes_ -= blocks_.front().size;
      blocks_.erase(blocks_.begin());
    }
  }

  Bytes cached_bytes() const { return cached_bytes_; }

 private:
  std::mutex mutex_;
  /// The one that was given back longest ago comes first.
  std::vector<Block> blocks_;
  Bytes cached_bytes_ = 0;
};

}  // namespace ductile::collective
