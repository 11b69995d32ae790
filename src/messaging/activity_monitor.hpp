#pragma once

#include <atomic>
#include <cstdint>

#include "base/ids.hpp"
#include "os/clock.hpp"

namespace ductile::messaging {

/// Tells other threads whether anyone is using an endpoint.
class ActivityMonitor {
 public:
  /// The caller holds the endpoint's lock. It returns the number of entries so far.
  std::uint32_t note_entry() {
    const std::uint32_t entries = entries_.load(std::memory_order_relaxed) + 1;
    entries_.store(entries, std::memory_order_relaxed);
    return entries;
  }

  /// Counts the turns of the wait loop on this endpoint, across waits. The count is only approximate while
  /// threads share the endpoint.
  std::uint32_t next_turn() {
    const std::uint32_t turn = turns_.load(std::memory_order_relaxed) + 1;
    turns_.store(turn, std::memory_order_relaxed);
    return turn;
  }

  /// Whether no thread has entered for a while. Any thread may ask. It compares with the previous call, so
  /// the first says no.
  bool is_unused(os::Nanoseconds now) {
    constexpr os::Nanoseconds a_while = 100 * os::microsecond;
    if (now - looked_at_.load(std::memory_order_relaxed) < a_while) {
      return false;
    }
    const std::uint32_t entries = entries_.load(std::memory_order_relaxed);
    if (entries == entries_seen_.load(std::memory_order_relaxed)) {
      return true;
    }
    entries_seen_.store(entries, std::memory_order_relaxed);
    looked_at_.store(now, std::memory_order_relaxed);
    return false;
  }

 private:
  std::atomic<std::uint32_t> entries_{0};
  std::atomic<std::uint32_t> turns_{0};
  // On a cache line of their own, so that the threads that ask seldom disturb the one that uses the endpoint.
  alignas(cache_line) std::atomic<std::uint32_t> entries_seen_{0};
  std::atomic<os::Nanoseconds> looked_at_{0};
};

}  // namespace ductile::messaging
