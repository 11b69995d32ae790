#include "collective/schedule/schedule_memory.hpp"

#include <cstdint>

namespace ductile::collective {
namespace {

/// Small pieces share blocks of this size.
constexpr Bytes shared_block = 16 * kibibyte;

}  // namespace

std::byte* ScheduleMemory::allocate_elsewhere(Bytes size) {
  if (size <= shared_block / 4) {
    next_ = blocks_.emplace_back(ScratchCache::allocate(shared_block)).memory.get();
    end_ = next_ + shared_block;
    return allocate(size);
  }
  // Vector kernels run faster on whole cache lines.
  const Bytes padded = checked_add(size, cache_line);
  const bool is_cached = cache_ != nullptr && padded >= ScratchCache::smallest_block;
  blocks_.push_back(is_cached ? cache_->take(padded) : ScratchCache::allocate(padded));
  std::byte* memory = blocks_.back().memory.get();
  return memory + (cache_line - reinterpret_cast<std::uintptr_t>(memory) % cache_line);
}

void ScheduleMemory::give_back() {
  for (ScratchCache::Block& block : blocks_) {
    if (cache_ != nullptr && block.size >= ScratchCache::smallest_block) {
      cache_->give_back(std::move(block));
    }
  }
}

}  // namespace ductile::collective
