#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "base/ids.hpp"
#include "base/pinned.hpp"
#include "os/clock.hpp"
#include "os/descriptor.hpp"
#include "os/shared_memory.hpp"
#include "transport/shm/peer_memory.hpp"

namespace ductile::transport::shm {

/// A place in the arena, the same in every process. Zero is nowhere.
enum class Offset : std::uint64_t {};

/// Where others find an endpoint. All zeros is its initial state, so a sender can use it before its owner
/// has started.
struct alignas(2 * cache_line) Mailbox {
  /// One more than the key of the endpoint's address.
  std::atomic<std::uint64_t> owner;
  /// The top of a stack of the rings that have a frame and that the owner is not watching.
  std::atomic<Offset> doorbell;
  std::atomic<std::uint32_t> has_sleepers;
  /// In a process's first mailbox: the futex on which all its threads sleep.
  std::atomic<std::uint32_t> wakes;
  /// How many of the rings to this endpoint have a backlog.
  std::atomic<std::uint32_t> backlogs;
  /// Used only in a process's first mailbox.
  alignas(cache_line) MemoryCard card;
};

/// The memory that the job's processes on one host share: a sparse file that starts empty and that they lay
/// out together. Every step of that is one atomic operation, so a process may die at any point without
/// stalling the rest. Any thread may use it.
///
/// Those steps publish no data, since new memory is zeros. A ring is published by its push on a doorbell.
class Arena : Pinned {
 public:
  /// Fails if a process with another build of the library has come first.
  explicit Arena(os::Descriptor file);

  Mailbox& mailbox(Address address);
  /// When a waiting thread, of any process, last yielded the processor on which the caller runs.
  std::atomic<os::Nanoseconds>& last_yield_here();

  /// Zeroed pages that stay the caller's until the arena ends.
  Offset allocate(Bytes size);
  /// Maps allocated pages now, in few page faults, rather than one by one as they are used.
  void populate(Offset offset, Bytes size);

  std::byte* at(Offset offset) {
    const std::size_t window = number(offset) / window_size;
    std::byte* base = windows_.at(window).load(std::memory_order_acquire);
    return (base != nullptr ? base : map(window)) + number(offset) % window_size;
  }

  /// The same, or null if that would have to map the file.
  std::byte* find(Offset offset) const {
    std::byte* base = windows_[number(offset) / window_size % max_windows].load(std::memory_order_acquire);
    return base != nullptr ? base + number(offset) % window_size : nullptr;
  }

 private:
  /// The file is mapped in windows, on demand, so that a small job takes little address space.
  static constexpr Bytes window_size = 32 * mebibyte;
  static constexpr std::size_t max_windows = 2048;

  struct Directory;

  std::byte* map(std::size_t window);

  os::Descriptor file_;
  std::array<std::atomic<std::byte*>, max_windows> windows_{};
  std::mutex mapping_mutex_;
  std::vector<os::Mapping> mappings_;
  Directory* directory_ = nullptr;
};

}  // namespace ductile::transport::shm
