#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "control/membership/job_view.hpp"
#include "control/store/segment_ledger.hpp"

namespace ductile::control {

/// Keeps the store's data on two hosts, or on mpiexec's host, whose loss ends the job anyway.
///
/// A process's pieces are copied before its commit is taken up, so the commit itself stays one step. When a
/// host is lost or leaves, whole segments are copied to another, which is called a repair. Commits wait for
/// repairs, so whatever has been committed is redundant at that moment.
class Replication {
 public:
  using CommitPart = saved::CommitPart;

  Replication(const JobView& job, Outbox& out, Resources& resources, SegmentLedger& ledger)
      : job_(job), out_(out), resources_(resources), ledger_(ledger) {}

  /// Finds a second host for a segment that has just been lent.
  void add_second_holder(SegmentId segment);

  /// Has the part's pieces copied. `take_copied` gives the part back when that is done.
  void copy_pieces(CommitPart part);
  std::vector<CommitPart> take_copied();
  std::vector<CommitPart> withdraw(const Askers& askers);

  void on(const Copied& news);
  /// Forgets the copies that are under way. The next review orders those that are still needed again.
  void start_over();
  /// The next review moves the segments off this host, which has begun to leave.
  void clear_out(HostId host) { leaving_.push_back(host); }
  /// Segments that have only one holder may now get another.
  void note_new_host() { must_check_all_ = has_unreplicated_; }
  /// The host holds nothing any more, and is not going to answer.
  void write_off_copies_to(HostId host);
  /// Orders the repairs that are due.
  void review();

  std::vector<CommitPart> save() const;
  /// The parts' pieces are copied once `start_over` has been called.
  void load(const std::vector<CommitPart>& parts);

 private:
  struct WaitingPart {
    CommitPart part;
    std::set<CopyId> awaited;
  };

  struct PendingCopy {
    SegmentId segment{};
    HostId to{};
    /// Whose part of a commit the copy is for. A repair has no owner.
    std::optional<Asker> owner;
  };

  /// The host to which a segment with these holders should be copied, if it should and there is one.
  std::optional<HostId> find_partner(const std::vector<HostId>& holders);
  CopyId order(Copy copy, std::optional<Asker> owner);
  PendingCopy take_pending(CopyId id);
  void finish(CopyId id);
  void repair(SegmentId segment);

  const JobView& job_;
  Outbox& out_;
  Resources& resources_;
  SegmentLedger& ledger_;
  std::map<Asker, WaitingPart> waiting_;
  /// The waiting parts whose copies are made.
  std::set<Asker> copied_;
  std::map<CopyId, PendingCopy> pending_;
  std::set<std::pair<HostId, CopyId>> by_target_;
  std::vector<HostId> leaving_;
  std::uint64_t copies_ordered_ = 0;
  std::uint32_t pending_repairs_ = 0;
  bool must_start_over_ = false;
  bool must_check_all_ = false;
  /// Whether some segment may lack a second holder because there was no host for it.
  bool has_unreplicated_ = false;
};

}  // namespace ductile::control
