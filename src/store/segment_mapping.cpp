#include "store/segment_mapping.hpp"

#include "base/copy_bytes.hpp"
#include "base/error_of.hpp"
#include "os/background_thread.hpp"

namespace ductile::store {

void SegmentMapping::begin(control::Lease lease) {
  this->lease().store(lease);
  std::atomic_thread_fence(std::memory_order_seq_cst);
}

void SegmentMapping::write(const control::Piece& piece, const std::byte* from) const {
  copy_bytes(mapping_.data() + piece.position, from, piece.size);
}

bool SegmentMapping::try_read(const control::Piece& piece, std::byte* to) const {
  if (lease().load() != piece.lease) {
    return false;
  }
  copy_bytes(to, mapping_.data() + piece.position, piece.size);
  std::atomic_thread_fence(std::memory_order_seq_cst);
  return lease().load() == piece.lease;
}

void SegmentMapping::destroy(const std::shared_ptr<const os::Descriptor>& file) {
  // Freeing takes about 0.1 ms for each MiB, and the agent must stay quick.
  constexpr Bytes quickly_freed = 4 * mebibyte;
  SegmentMapping(*file, header_size).begin({});
  if (os::size_of_file(*file) <= quickly_freed) {
    return os::empty_memory_file(*file, 0, os::size_of_file(*file));
  }
  os::start_background_thread([file] {
    // Its memory is freed in any case once the last mapping has gone.
    error_of([&] { os::empty_memory_file(*file, 0, os::size_of_file(*file)); });
  });
}

}  // namespace ductile::store
