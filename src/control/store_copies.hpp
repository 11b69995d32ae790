#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "control/job_state.hpp"
#include "control/protocol/asker.hpp"
#include "control/segment_ledger.hpp"

namespace ductile::control {

/// Keeps the store's data on two hosts, or on mpiexec's, whose loss ends the job anyway.
///
/// A process's pieces are copied before its commit is taken up, so the commit itself stays one step. When a
/// host is lost or leaves, whole segments are copied to another. Commits wait for those repairs, so whatever
/// has been committed is redundant at that moment.
class StoreCopies {
 public:
  /// A process's part in a commit.
  struct Share {
    Asker asker;
    Party party;
    Commit commit;

    void fields(auto& visit) { visit(asker, party, commit); }
  };

  /// Finds a second host for a segment that has just been lent.
  void pair_up(SegmentId segment, SegmentLedger& ledger, JobState& job);

  /// Has the share's pieces copied. It comes back from `take_ready`.
  void hold(Share share, const SegmentLedger& ledger, JobState& job);
  std::vector<Share> take_ready();
  std::vector<Share> withdraw(const Askers& askers);

  void on_copied(const Copied& news, SegmentLedger& ledger, JobState& job);
  /// Forgets the copies that are under way, and orders those that are still needed again.
  void start_over();
  /// The host has begun to leave.
  void clear_out(HostId host) { leaving_.push_back(host); }
  /// Segments that have only one holder may now get another.
  void note_new_host() { must_look_ = has_lone_; }
  /// The host holds nothing any more, and is not going to answer.
  void write_off_copies_to(HostId host, SegmentLedger& ledger, JobState& job);
  void review(SegmentLedger& ledger, JobState& job);

  void fields(auto& visit) {
    visit(held_, ready_, errands_, by_target_, leaving_, copies_, repairs_, must_start_over_, must_look_,
          has_lone_);
  }

 private:
  struct Held {
    Share share;
    std::set<CopyId> awaited;

    void fields(auto& visit) { visit(share, awaited); }
  };

  /// A copy that is under way.
  struct Errand {
    SegmentId segment{};
    HostId to{};
    /// Whose share it is for. A repair has none.
    std::optional<Asker> owner;

    void fields(auto& visit) { visit(segment, to, owner); }
  };

  /// The host to which the segment should be copied, if it should and there is one.
  std::optional<HostId> find_partner(const std::vector<HostId>& holders, JobState& job);
  CopyId order(Copy copy, std::optional<Asker> owner, JobState& job);
  Errand take_errand(CopyId id);
  void finish(CopyId id, SegmentLedger& ledger, JobState& job);
  void repair(SegmentId segment, SegmentLedger& ledger, JobState& job);

  std::map<Asker, Held> held_;
  /// Those of them whose copies are made.
  std::set<Asker> ready_;
  std::map<CopyId, Errand> errands_;
  std::set<std::pair<HostId, CopyId>> by_target_;
  std::vector<HostId> leaving_;
  std::uint64_t copies_ = 0;
  std::uint32_t repairs_ = 0;
  bool must_start_over_ = false;
  bool must_look_ = false;
  /// Whether some segment may lack a partner because there was no host for it.
  bool has_lone_ = false;
};

}  // namespace ductile::control
