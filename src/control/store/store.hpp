#pragma once

#include <map>
#include <string>
#include <vector>

#include "control/store/replication.hpp"

namespace ductile::control {

using SegmentsByHost = std::map<HostId, std::vector<SegmentId>>;

/// The catalogue of the in-memory store: it lends segments, and knows where the committed bytes are. The data
/// is in place before a commit is asked for, so the commit is one step of this machine, and no failure can
/// split it.
class Store {
 public:
  Store(const JobView& job, Outbox& out, SegmentLedger& ledger, Replication& replication)
      : job_(job), out_(out), ledger_(ledger), replication_(replication) {}

  /// Throws an Error if the borrower's host has not that much memory left.
  SegmentFile lend(ProcessId borrower, Bytes size);
  /// Answers OpenSegment from a reader on that host.
  Reply open(SegmentId segment, HostId host) const;
  /// For a reader on that host. Throws an Error if the name exists, and part of the range was never put or is
  /// lost.
  Location locate(const Locate& request, HostId host) const;

  /// Carries out a complete gathering of Commit, and answers it.
  void commit(const saved::Gathering& gathering);
  /// Ends the loans that a commit returns, whether or not the commit has taken effect.
  void end_loans(ProcessId asker, const Commit& commit);

  void lose_host(HostId host);
  /// These processes have new hosts, and their loans go with them. Returns the segments to restore there.
  SegmentsByHost follow_movers(const ProcessSet& movers);
  /// The same for a whole job that restarts. What is not on loan goes to the heir of the host that had it.
  SegmentsByHost follow_restart(const std::map<HostId, HostId>& heirs);

  saved::Store save() const { return {ledger_.save(), names_, replication_.save()}; }
  void load(const saved::Store& saved);

 private:
  void replace(const std::string& name, std::vector<Piece> pieces);

  const JobView& job_;
  Outbox& out_;
  SegmentLedger& ledger_;
  Replication& replication_;
  /// A name's pieces are in order, and do not overlap.
  std::map<std::string, std::vector<Piece>> names_;
};

}  // namespace ductile::control
