#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/copy_bytes.hpp"
#include "base/copy_tuner.hpp"
#include "os/clock.hpp"
#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

/// Fills the chunks for one reader, by whichever method is quickest for that reader.
///
/// Where the two cores share no cache, taking each line back from the reader may cost more than streaming it
/// to memory. The topology cannot tell whether they do: a virtual machine's cores move while it runs. So the
/// copier times a line from the reader, and tries streaming only if that is slow.
class ChunkCopier {
 public:
  void fill(std::span<std::byte> chunk, const std::byte* from, const Ring& ring) {
    constexpr std::uint32_t copies_per_timing = 31;
    // A shared cache answers in 50 to 75 ns, the reading of the clock included.
    constexpr os::Nanoseconds nearest_far = 100;
    if (chunk.size() < 2 * cache_line) {
      return copy_bytes(chunk.data(), from, chunk.size());
    }
    if (++copies_ % copies_per_timing == 0) {
      measure_distance(ring);
    }
    copier_.copy(chunk.data(), from, chunk.size(), distance_ >= nearest_far);
  }

 private:
  void measure_distance(const Ring& ring) {
    const os::Nanoseconds start = os::now();
    const RingPosition consumed = ring.consumed.load(std::memory_order_acquire);
    const os::Nanoseconds time = os::now() - start;
    // If the value has not changed, its line was still in this core's cache, and the time says nothing.
    if (std::exchange(last_consumed_, consumed) != consumed) {
      // A running mean, in which a sample that was interrupted counts for little.
      distance_ = distance_ == 0 ? time : (3 * distance_ + std::min(time, 3 * distance_)) / 4;
    }
  }

  TunedCopier copier_;
  std::uint32_t copies_ = 0;
  /// How long it takes to fetch a line that the reader has written.
  os::Nanoseconds distance_ = 0;
  RingPosition last_consumed_ = 0;
};

}  // namespace ductile::transport::shm
