#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

namespace ductile::memory_model {

inline constexpr int most_threads = 8;

/// The nth event of a thread, counted from 1.
struct Event {
  int thread = 0;
  std::int16_t number = 0;
};

/// A set of events that holds, with each one, the earlier ones of its thread.
class VectorClock {
 public:
  bool contains(Event event) const { return event.number <= counts_[event.thread]; }
  Event next_of(int thread) const { return {thread, static_cast<std::int16_t>(counts_[thread] + 1)}; }

  void add(Event event) { counts_[event.thread] = event.number; }
  void add(const VectorClock& other) {
    for (int thread = 0; thread < most_threads; ++thread) {
      counts_[thread] = std::max(counts_[thread], other.counts_[thread]);
    }
  }

 private:
  std::array<std::int16_t, most_threads> counts_{};
};

}  // namespace ductile::memory_model
