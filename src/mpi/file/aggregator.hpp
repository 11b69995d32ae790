#pragma once

#include <vector>

#include "mpi/file/file.hpp"
#include "mpi/file/sieve.hpp"

namespace ductile::mpi::io {

/// Runs of a stripe as they travel between ranks: `count` of `size` bytes, `stride` apart.
struct StripeRuns {
  std::uint32_t offset;
  std::uint32_t size;
  std::uint32_t count;
  std::uint32_t stride;

  std::uint32_t end() const { return offset + (count - 1) * stride + size; }
};

/// The image of one stripe of the file, into which the ranks' data is received or from which it is sent.
class Aggregator {
 public:
  /// Begins a stripe at that offset of the file, of which the ranks want these runs. Each rank's ascend.
  void begin(Displacement offset, std::span<const StripeRuns> all_runs);

  /// The layout of one rank's runs, from `image` on.
  static datatype::LayoutRef layout_of(std::span<const StripeRuns> runs);
  std::byte* image() const { return image_.data(); }

  /// The caller of these holds no Access.
  void read(const File& file) const;
  void write(File& file);

 private:
  /// Sets a byte of `covered_` for each unit that some rank has written, and returns the unit's size.
  Bytes mark_covered();

  Displacement offset_ = 0;
  std::span<const StripeRuns> runs_;
  /// The part of the stripe that has any run.
  Extent used_;
  ScratchMemory image_;
  ScratchMemory covered_;
};

}  // namespace ductile::mpi::io
