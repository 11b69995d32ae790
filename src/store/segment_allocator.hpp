#pragma once

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "store/segment_mapping.hpp"

namespace ductile::store {

/// Hands out room in the store segments that this process has borrowed from its agent, one after another.
class SegmentAllocator {
 public:
  /// Returns nothing if another segment is needed. The caller sets the piece's offset within its store name.
  std::optional<control::Piece> try_allocate(Bytes size) {
    if (!current_ || size > current_->size - position_) {
      return std::nullopt;
    }
    taken_ += size;
    return control::Piece{0, size, current_->segment, current_->lease,
                          std::exchange(position_, position_ + size)};
  }

  /// The size of the segment to borrow for a put of `size` bytes. Segments grow, so that many puts need few.
  Bytes size_to_borrow(Bytes size) const {
    constexpr Bytes least = 256 * kibibyte;
    return std::max({size, taken_ / 2, least}) + SegmentMapping::header_size;
  }

  void add(const control::SegmentFile& segment) {
    if (current_) {
      full_.push_back(current_->segment);
    }
    current_ = segment;
    position_ = SegmentMapping::header_size;
  }

  /// Gives up the segments that are full, or all.
  std::vector<control::SegmentId> give_up_full() {
    taken_ = 0;
    return std::exchange(full_, {});
  }

  std::vector<control::SegmentId> give_up_all() {
    if (current_) {
      full_.push_back(std::exchange(current_, std::nullopt)->segment);
    }
    return give_up_full();
  }

 private:
  std::optional<control::SegmentFile> current_;
  Bytes position_ = 0;
  std::vector<control::SegmentId> full_;
  /// The bytes allocated since segments were last given up.
  Bytes taken_ = 0;
};

}  // namespace ductile::store
