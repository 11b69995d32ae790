#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "control/protocol/job_messages.hpp"

namespace ductile::control {

/// Keeps account of the store's segments: where each is, who may write in it, and whether anything in it is
/// needed.
///
/// Filling fresh memory takes many times as long as copying to it, so a segment that falls free is kept for
/// the next loan on its host, and goes first to the process that has it mapped.
class SegmentLedger {
 public:
  struct Borrower {
    ProcessId process{};
    Epoch epoch{};
    HostId host{};
    /// How much may be lent on that host.
    Bytes capacity = 0;
  };

  /// It fails if there is not that much memory.
  SegmentFile lend(const Borrower& borrower, Bytes size, Actions& actions);
  std::optional<SegmentFile> find(SegmentId segment) const;
  std::vector<SegmentId> list() const;
  bool is_lent_to(ProcessId process, const Piece& piece) const;
  std::vector<SegmentId> loans_of(ProcessId borrower) const;

  /// A committed name uses the segment, or no longer does.
  void retain(SegmentId segment) { ++segments_.at(segment).uses; }
  void release(SegmentId segment, Actions& actions);

  void take_back(ProcessId borrower, SegmentId segment, Actions& actions);
  /// The process has rolled back, and writes in nothing that it borrowed before this epoch.
  void take_back_older(ProcessId borrower, Epoch epoch, Actions& actions);
  /// The process is dead or dying. Its last writes may still land, so what it has borrowed is not used again.
  void write_off(ProcessId borrower, Actions& actions);
  void scrap_idle(Actions& actions);

  /// The hosts that have all that is committed in the segment. It was lent on the first, unless that has
  /// gone. With none its data is lost.
  const std::vector<HostId>& holders_of(SegmentId segment) const { return segments_.at(segment).holders; }
  /// The host to which it is being copied whole.
  std::optional<HostId> joiner_of(SegmentId segment) const { return segments_.at(segment).joiner; }
  /// All of these but the first holder.
  std::vector<HostId> copies_of(SegmentId segment) const;
  /// These count joiners too.
  bool has_any_on(HostId host) const { return contents_.contains(host); }
  bool is_on(SegmentId segment, HostId host) const {
    return has_any_on(host) && contents_.at(host).contains(segment);
  }
  std::set<SegmentId> list_on(HostId host) const;
  /// The hosts that have lost their last segment since this was called before.
  std::set<HostId> take_cleared_hosts() { return std::exchange(cleared_, {}); }

  void add_holder(SegmentId segment, HostId host);
  void set_joiner(SegmentId segment, HostId host);
  void admit_joiner(SegmentId segment);
  void dismiss_joiner(SegmentId segment, Actions& actions);

  /// No segment may be idle when these are called.
  void drop_holder(SegmentId segment, HostId host, Actions& actions);
  void set_holders(SegmentId segment, std::vector<HostId> holders);

  void fields(auto& visit) {
    visit(usage_, segments_, idle_by_age_, idle_by_size_, idle_by_borrower_, loans_, next_id_, leases_,
          releases_, contents_, cleared_);
  }

 private:
  struct Segment {
    Bytes size = 0;
    std::vector<HostId> holders;
    std::optional<HostId> joiner;
    Lease lease{};
    /// Its latest borrower, and when that was.
    ProcessId borrower{};
    Epoch epoch{};
    /// The names that have pieces in it, and its loan.
    std::uint32_t uses = 0;
    bool is_reusable = true;
    /// Counted in releases.
    std::uint64_t idle_since = 0;

    void fields(auto& visit) {
      visit(size, holders, joiner, lease, borrower, epoch, uses, is_reusable, idle_since);
    }
  };

  /// Of the segments whose first holder a host is.
  struct Usage {
    Bytes allocated = 0;
    Bytes idle = 0;

    void fields(auto& visit) { visit(allocated, idle); }
  };

  std::optional<SegmentId> take_idle(const Borrower& borrower, Bytes size);
  void begin_idleness(SegmentId id);
  void end_idleness(SegmentId id);
  SegmentId allocate(const Borrower& borrower, Bytes size, Actions& actions);
  void scrap_oldest_idle(HostId host, Actions& actions);
  void scrap(SegmentId segment, Actions& actions);
  void strike_off(SegmentId segment, HostId host);

  using Sized = std::pair<Bytes, SegmentId>;

  std::map<HostId, Usage> usage_;
  std::map<SegmentId, Segment> segments_;
  /// No set is empty.
  std::map<HostId, std::set<SegmentId>> contents_;
  std::set<HostId> cleared_;
  std::map<std::pair<HostId, std::uint64_t>, SegmentId> idle_by_age_;
  std::set<std::pair<HostId, Sized>> idle_by_size_;
  std::set<std::pair<ProcessId, Sized>> idle_by_borrower_;
  std::set<std::pair<ProcessId, SegmentId>> loans_;
  SegmentId next_id_{};
  std::uint64_t leases_ = 0;
  std::uint64_t releases_ = 0;
};

}  // namespace ductile::control
