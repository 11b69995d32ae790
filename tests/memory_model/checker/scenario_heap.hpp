#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <vector>

#include "base/checked.hpp"

namespace ductile::memory_model {

/// Serves a scenario's `new`. No block is used twice, so each execution has the same addresses, and a use
/// after `delete` shows as a race.
class ScenarioHeap {
 public:
  void* allocate(std::size_t size, std::size_t alignment) {
    const std::size_t start = round_up(used_ + sizeof size, alignment);
    if (start + size > sizeof bytes) {
      throw std::length_error("the scenario allocates too much memory");
    }
    std::memcpy(&bytes[start - sizeof size], &size, sizeof size);
    used_ = start + size;
    return &bytes[start];
  }

  static bool owns(const void* block) {
    return reinterpret_cast<std::uintptr_t>(block) - reinterpret_cast<std::uintptr_t>(bytes) < sizeof bytes;
  }
  static std::size_t size_of(const void* block) { return static_cast<const std::size_t*>(block)[-1]; }

  // GCC does not instrument the store of a structure that a call returns, so ShadowMemory may miss a write.
  void save() { saved_.assign(bytes, bytes + used_); }
  void restore() {
    std::ranges::copy(saved_, bytes);
    used_ = saved_.size();
  }

 private:
  alignas(4096) static inline std::byte bytes[1 << 20];

  std::size_t used_ = 0;
  std::vector<std::byte> saved_;
};

}  // namespace ductile::memory_model
