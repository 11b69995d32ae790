#pragma once

#include <atomic>
#include <memory>

#include "control/protocol/questions.hpp"
#include "os/shared_memory.hpp"

namespace ductile::store {

/// A process's mapping of one of the store's memory files.
///
/// The file starts with its lease, a number that changes each time that the segment is lent to a writer. A
/// reader holds no lock, and a later commit may free the segment under it. So the reader looks at the lease
/// again after copying, and starts over if that has changed. This is a sequence lock: the writer fences
/// between the lease and its bytes, and the reader between the bytes and its second look.
class SegmentMapping {
 public:
  /// Where the data begins.
  static constexpr Bytes header_size = os::smallest_page;

  SegmentMapping(const os::Descriptor& file, Bytes size) : mapping_(file, 0, size) {}

  /// The process that has borrowed the segment calls this before it writes.
  void begin(control::Lease lease);
  void write(const control::Piece& piece, const std::byte* from) const;

  /// Returns false if the piece is no longer there. `to` may then hold garbage.
  bool try_read(const control::Piece& piece, std::byte* to) const;
  bool has_lease(control::Lease wanted) const { return lease().load() == wanted; }
  bool is_destroyed() const { return has_lease({}); }

  /// For the agent: shows all who have the segment mapped that it is gone, and frees its memory.
  static void destroy(const std::shared_ptr<const os::Descriptor>& file);

 private:
  std::atomic<control::Lease>& lease() const {
    return *reinterpret_cast<std::atomic<control::Lease>*>(mapping_.data());
  }

  os::Mapping mapping_;
};

}  // namespace ductile::store
