#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>

#include "base/error.hpp"
#include "base/pinned.hpp"
#include "mpi/object/kind.hpp"
#include "mpi/object/process_wide.hpp"

namespace ductile::mpi {

/// The memory of one request, used again and again by one endpoint.
struct alignas(cache_line) RequestSlot {
  /// The handle of the request that is here, or of the next to come.
  Handle handle{};
  /// Null while the slot is free. It points into `storage`, unless the request is too large for that.
  Request* request = nullptr;
  RequestSlot* next_free = nullptr;
  alignas(16) std::array<std::byte, 224> storage;
};

static_assert(sizeof(RequestSlot) == 256);

/// Finds requests by their handles, without a lock. A handle is the bits 11, an 8-bit generation that changes
/// with each use of a slot, and the slot's 22-bit index.
///
/// A block is published with release order. Its slots are plain memory, since a program that passes a handle
/// to another thread orders that itself.
class RequestTable : Pinned {
 public:
  static constexpr std::size_t slots_per_block = 64;

  // calloc leaves the pages untouched, so the directory takes memory only as far as it is used.
  RequestTable()
      : blocks_(static_cast<std::atomic<RequestSlot*>*>(std::calloc(max_blocks, sizeof *blocks_))) {}

  /// The slot whose present handle this is, or null.
  RequestSlot* find(Handle handle) const {
    const std::size_t index = number(handle) % max_slots;
    RequestSlot* block = blocks_[index / slots_per_block].load(std::memory_order_acquire);
    RequestSlot* slot = block != nullptr ? &block[index % slots_per_block] : nullptr;
    return slot != nullptr && slot->handle == handle ? slot : nullptr;
  }

  /// New slots, which stay the caller's for good. Any thread may call it.
  std::span<RequestSlot> add_block() {
    const std::size_t block = block_count_++;
    if (block >= max_blocks) {
      fail(ErrorClass::no_mem, "a process can have at most {} requests at once; complete or free some",
           max_slots);
    }
    const std::span slots(new RequestSlot[slots_per_block], slots_per_block);
    for (std::size_t index = 0; index < slots_per_block; ++index) {
      slots[index].handle = Handle{marker | (block * slots_per_block + index)};
    }
    blocks_[block].store(slots.data(), std::memory_order_release);
    return slots;
  }

  static Handle next_generation(Handle handle) {
    return Handle{static_cast<std::uint32_t>(number(handle) + max_slots) | marker};
  }

 private:
  static constexpr std::size_t max_slots = std::size_t{1} << 22;
  static constexpr std::size_t max_blocks = max_slots / slots_per_block;
  static constexpr std::uint32_t marker = 0xc0000000;

  std::atomic<RequestSlot*>* blocks_;
  std::atomic<std::size_t> block_count_{0};
};

inline ProcessWide<RequestTable> the_requests;

}  // namespace ductile::mpi
