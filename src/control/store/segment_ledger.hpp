#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "control/core/outbox.hpp"
#include "control/snapshot/snapshot.hpp"

namespace ductile::control {

/// Keeps account of the store's segments: where each is, who may write in it, and whether anything in it is
/// needed.
///
/// Filling fresh memory takes many times as long as copying to it. So a segment that is no longer needed
/// stays idle for the next loan on its host, and goes first to the process that has it mapped.
class SegmentLedger {
 public:
  struct Borrower {
    ProcessId process{};
    Epoch epoch{};
    HostId host{};
    /// How much may be lent on that host.
    Bytes capacity = 0;
  };

  explicit SegmentLedger(Outbox& out) : out_(out) {}

  /// Throws an Error if the host has not that much memory left.
  SegmentFile lend(const Borrower& borrower, Bytes size);
  std::optional<SegmentFile> find(SegmentId segment) const;
  std::vector<SegmentId> list() const;
  bool is_lent_to(ProcessId process, const Piece& piece) const;
  std::vector<SegmentId> loans_of(ProcessId borrower) const;

  /// One more committed name has pieces in the segment, or one fewer.
  void retain(SegmentId segment) { ++segments_.at(segment).uses; }
  void release(SegmentId segment);

  void take_back(ProcessId borrower, SegmentId segment);
  /// The process has rolled back, and writes in nothing that it borrowed before this epoch.
  void take_back_older(ProcessId borrower, Epoch epoch);
  /// The process is dead or dying. Its last writes may still land, so what it has borrowed is not lent again.
  void write_off(ProcessId borrower);
  void scrap_idle();

  /// The hosts that have all that is committed in the segment. It was lent on the first, unless that host has
  /// gone. With no holder, its data is lost.
  const std::vector<HostId>& holders_of(SegmentId segment) const { return segments_.at(segment).holders; }
  /// The host to which the whole segment is being copied.
  std::optional<HostId> future_holder_of(SegmentId segment) const {
    return segments_.at(segment).future_holder;
  }
  /// The hosts to which a commit's pieces must be copied: all holders but the first, and the future holder.
  std::vector<HostId> copies_of(SegmentId segment) const;

  // For these three, a segment is on its future holder too.
  bool has_any_on(HostId host) const { return contents_.contains(host); }
  bool is_on(SegmentId segment, HostId host) const {
    return has_any_on(host) && contents_.at(host).contains(segment);
  }
  std::set<SegmentId> list_on(HostId host) const;

  void add_holder(SegmentId segment, HostId host);
  void set_future_holder(SegmentId segment, HostId host);
  void confirm_future_holder(SegmentId segment);
  void drop_future_holder(SegmentId segment);

  // No segment may be idle when these two are called.
  void drop_holder(SegmentId segment, HostId host);
  void set_holders(SegmentId segment, std::vector<HostId> holders);

  saved::Segments save() const;
  /// The caller must then retain the segments that committed names use.
  void load(const saved::Segments& saved);

 private:
  struct Entry : saved::Segment {
    /// Counts the names that have pieces in the segment, and its loan.
    std::uint32_t uses = 0;
  };

  /// Sums over the segments whose first holder is one host.
  struct Usage {
    Bytes allocated = 0;
    Bytes idle = 0;
  };

  std::optional<SegmentId> take_idle(const Borrower& borrower, Bytes size);
  void index_as_idle(SegmentId id);
  void unindex_as_idle(SegmentId id);
  SegmentId allocate(const Borrower& borrower, Bytes size);
  void scrap_oldest_idle(HostId host);
  void scrap(SegmentId segment);
  void unindex_from_host(SegmentId segment, HostId host);

  using Sized = std::pair<Bytes, SegmentId>;

  Outbox& out_;
  std::map<SegmentId, Entry> segments_;
  std::set<std::pair<ProcessId, SegmentId>> loans_;
  SegmentId next_id_{};
  Lease latest_lease_{};
  std::uint64_t idle_clock_ = 0;

  // Indices of `segments_`.
  std::map<HostId, Usage> usage_;
  /// A host without segments is not listed.
  std::map<HostId, std::set<SegmentId>> contents_;
  std::map<std::pair<HostId, std::uint64_t>, SegmentId> idle_by_age_;
  std::set<std::pair<HostId, Sized>> idle_by_size_;
  std::set<std::pair<ProcessId, Sized>> idle_by_borrower_;
};

}  // namespace ductile::control
