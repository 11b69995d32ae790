#include "store/segment_allocator.hpp"

#include <algorithm>
#include <utility>

namespace ductile::store {

std::optional<control::Piece> SegmentAllocator::try_allocate(Bytes size) {
  if (!current_ || size > current_->size - position_) {
    return std::nullopt;
  }
  taken_ += size;
  return control::Piece{0, size, current_->segment, current_->lease,
                        std::exchange(position_, position_ + size)};
}

Bytes SegmentAllocator::size_to_borrow(Bytes size) const {
  constexpr Bytes least = 256 * kibibyte;
  return std::max({size, taken_ / 2, least}) + SegmentMapping::header_size;
}

void SegmentAllocator::add(const control::SegmentFile& segment) {
  if (current_) {
    full_.push_back(current_->segment);
  }
  current_ = segment;
  position_ = SegmentMapping::header_size;
}

std::vector<control::SegmentId> SegmentAllocator::give_up_full() {
  taken_ = 0;
  return std::exchange(full_, {});
}

std::vector<control::SegmentId> SegmentAllocator::give_up_all() {
  if (current_) {
    full_.push_back(std::exchange(current_, std::nullopt)->segment);
  }
  return give_up_full();
}

}  // namespace ductile::store
