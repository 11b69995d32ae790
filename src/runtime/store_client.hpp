#pragma once

#include <map>
#include <mutex>
#include <span>
#include <string>

#include <atomic>
#include "runtime/controller_query.hpp"
#include "store/segment_allocator.hpp"
#include "store/uncommitted_puts.hpp"

namespace ductile::runtime {

/// A process's side of the store. Data goes straight into the agent's segments and straight out of them; only
/// their catalogue is the controller's. Any thread may use it.
class StoreClient : Pinned {
 public:
  explicit StoreClient(Process& process) : process_(process) {}

  void put(const std::string& name, std::uint64_t offset, std::span<const std::byte> bytes);
  void commit(messaging::Endpoint& endpoint, control::Party party);
  /// It returns false for a name that was never committed.
  bool get(const std::string& name, std::uint64_t offset, std::span<std::byte> room);
  std::optional<std::uint64_t> size_of(const std::string& name);

  /// Drops the puts, for a rollback. The controller takes their segments back.
  void reset();
  /// For the service thread. The files that the process has mapped may no longer be those of its agent.
  void note_restart() { has_restarted_ = true; }

 private:
  control::Piece make_room(Bytes size);
  control::Commit take_puts();
  /// Null if the segment is gone.
  store::SegmentMapping* open(control::SegmentId segment);
  store::SegmentMapping& map(ControllerQuery& answered);
  void unmap_destroyed();
  /// These return false if the piece is no longer there.
  bool try_read(const control::Piece& piece, std::byte* to);
  bool try_fetch(const control::Piece& piece, HostId source, std::byte* to);
  control::Location locate(const std::string& name, std::uint64_t offset, Bytes size);

  Process& process_;
  std::mutex mutex_;
  std::map<std::string, store::UncommittedPuts> drafts_;
  /// Small puts share a segment across commits. Large puts get segments of their own, so that a small put
  /// cannot keep a large one's memory alive.
  store::SegmentAllocator small_;
  store::SegmentAllocator large_;
  unsigned commits_under_way_ = 0;
  std::map<control::SegmentId, store::SegmentMapping> mapped_;
  std::atomic<bool> has_restarted_{false};
};

}  // namespace ductile::runtime
