#include "transport/shm/chunk_copier.hpp"

#include <algorithm>
#include <utility>

#include "base/copy_bytes.hpp"
#include "os/streaming_copy.hpp"
#include "transport/shm/pool.hpp"

namespace ductile::transport::shm {
namespace {

/// A running mean, in which a sample that was interrupted counts for little.
void add_sample(os::Nanoseconds& typical, os::Nanoseconds time) {
  typical = typical == 0 ? time : (3 * typical + std::min(time, 3 * typical)) / 4;
}

}  // namespace

void ChunkCopier::fill(std::byte* chunk, const std::byte* from, const Ring& ring) {
  constexpr std::uint32_t copies_per_timing = 7;
  constexpr std::uint32_t timings_per_trial = 16;
  // The pool's first lap is slow for another reason: its pages are new.
  if (++copies_ % copies_per_timing != 0 || copies_ <= Pool::most_chunks) {
    copy(choice_, chunk, from);
    return;
  }
  measure_distance(ring);
  if (!is_far()) {
    choice_ = ordinary;
    copy(choice_, chunk, from);
    return;
  }
  const Stores other = choice_ == ordinary ? streaming : ordinary;
  const Stores stores = copies_ % (copies_per_timing * timings_per_trial) == 0 ? other : choice_;
  const os::Nanoseconds start = os::now();
  copy(stores, chunk, from);
  note(stores, os::now() - start);
}

void ChunkCopier::measure_distance(const Ring& ring) {
  const os::Nanoseconds start = os::now();
  const RingPosition consumed = ring.consumed.load(std::memory_order_acquire);
  const os::Nanoseconds time = os::now() - start;
  // If the value has not changed, its line was still in this core's cache, and the time says nothing.
  if (std::exchange(last_consumed_, consumed) != consumed) {
    add_sample(distance_, time);
  }
}

/// A shared cache answers in 50 to 75 ns, the reading of the clock included.
bool ChunkCopier::is_far() const {
  constexpr os::Nanoseconds nearest_far = 100;
  return distance_ >= nearest_far;
}

void ChunkCopier::copy(Stores stores, std::byte* chunk, const std::byte* from) {
  if (stores == streaming) {
    os::copy_past_caches(chunk, from, Pool::chunk_size);
  } else {
    copy_bytes(chunk, from, Pool::chunk_size);
  }
}

void ChunkCopier::note(Stores stores, os::Nanoseconds time) {
  add_sample(typical_times_[stores], time);
  // Streaming also slows the reader, which these times do not show.
  const bool streaming_wins =
      typical_times_[streaming] != 0 && 4 * typical_times_[streaming] < 3 * typical_times_[ordinary];
  choice_ = streaming_wins ? streaming : ordinary;
}

}  // namespace ductile::transport::shm
