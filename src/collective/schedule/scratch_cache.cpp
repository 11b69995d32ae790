#include "collective/schedule/scratch_cache.hpp"

#include <algorithm>
#include <new>

#include "base/error.hpp"

namespace ductile::collective {

ScratchCache::Block ScratchCache::allocate(Bytes size) {
  Block block{std::unique_ptr<std::byte[]>(new (std::nothrow) std::byte[size]), size};
  if (!block.memory) {
    fail(ErrorClass::no_mem, "there is no memory for the {} bytes that the collective works in", size);
  }
  return block;
}

ScratchCache::Block ScratchCache::take(Bytes size) {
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

void ScratchCache::give_back(Block block) noexcept {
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

}  // namespace ductile::collective
