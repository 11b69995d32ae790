#pragma once

#include <optional>
#include <vector>

#include "store/segment_mapping.hpp"

namespace ductile::store {

/// Hands out room in the store segments that this process has borrowed from its agent, one after another.
class SegmentAllocator {
 public:
  /// Returns nothing if another segment is needed. The caller sets the piece's offset within its store name.
  std::optional<control::Piece> try_allocate(Bytes size);

  /// The size of the segment to borrow for a put of `size` bytes. Segments grow, so that many puts need few.
  Bytes size_to_borrow(Bytes size) const;
  void add(const control::SegmentFile& segment);

  /// Gives up the segments that are full, or all.
  std::vector<control::SegmentId> give_up_full();
  std::vector<control::SegmentId> give_up_all();

 private:
  std::optional<control::SegmentFile> current_;
  Bytes position_ = 0;
  std::vector<control::SegmentId> full_;
  /// The bytes allocated since segments were last given up.
  Bytes taken_ = 0;
};

}  // namespace ductile::store
