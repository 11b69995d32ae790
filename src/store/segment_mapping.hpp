#pragma once

#include <atomic>
#include <memory>

#include "control/protocol/questions.hpp"
#include "os/shared_memory.hpp"

namespace ductile::store {

/// A process's mapping of one of the store's memory files.
///
/// The file starts with the lease under which it is being used. A reader holds no lock, and a later commit
/// may free the segment under it. So it looks at the lease again after copying, and starts over if that has
/// changed.
class SegmentMapping {
 public:
  /// Where the data begins.
  static constexpr Bytes header_size = os::page_size;

  SegmentMapping(const os::Descriptor& file, Bytes size) : mapping_(file, 0, size) {}

  /// For its borrower, before it writes.
  void begin(control::Lease lease);
  void write(const control::Piece& piece, const std::byte* from) const;

  /// It returns false, having copied anything, if the piece is no longer there.
  bool try_read(const control::Piece& piece, std::byte* to) const;
  bool has_lease(control::Lease wanted) const { return lease().load() == wanted; }
  bool is_destroyed() const { return has_lease({}); }

  /// For the agent: tells all who have it mapped that it is gone, and frees its memory.
  static void destroy(const std::shared_ptr<const os::Descriptor>& file);

 private:
  std::atomic<control::Lease>& lease() const {
    return *reinterpret_cast<std::atomic<control::Lease>*>(mapping_.data());
  }

  os::Mapping mapping_;
};

}  // namespace ductile::store
