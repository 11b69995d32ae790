#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "base/ids.hpp"
#include "os/clock.hpp"
#include "transport/shm/ring.hpp"

namespace ductile::transport::shm {

/// Fills the chunks for one reader, with whichever kind of store is quicker.
///
/// Ordinary stores win where the two cores share a cache. Where they do not, taking each line back from the
/// reader costs twice as much as streaming it to memory. The topology cannot tell which is the case: a
/// virtual machine's cores move while it runs. So the copier times a line from the reader. If that is slow,
/// it also times both kinds of copy.
class ChunkCopier {
 public:
  /// `chunk` is aligned to a cache line, and has Pool::chunk_size bytes.
  void fill(std::byte* chunk, const std::byte* from, const Ring& ring);

 private:
  enum Stores : std::uint8_t { ordinary, streaming };

  static void copy(Stores stores, std::byte* chunk, const std::byte* from);
  void measure_distance(const Ring& ring);
  bool is_far() const;
  void note(Stores stores, os::Nanoseconds time);

  Stores choice_ = ordinary;
  std::uint32_t copies_ = 0;
  std::array<os::Nanoseconds, 2> typical_times_{};
  /// How long it takes to fetch a line that the reader has written.
  os::Nanoseconds distance_ = 0;
  RingPosition last_consumed_ = 0;
};

}  // namespace ductile::transport::shm
