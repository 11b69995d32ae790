#pragma once

#include <set>

#include "control/connections/rank_connections.hpp"
#include "control/hosts/evacuations.hpp"
#include "control/recovery/process_endings.hpp"

namespace ductile::control {

/// The rules for hosts that are added, lost or given back. A host is given back in two steps: once a resize
/// has emptied it of processes the store leaves it, and once the store has left its agent ends.
class HostChanges {
 public:
  HostChanges(const JobView& job, Outbox& out, Outcome& outcome, Resources& resources,
              Attachments& attachments, SegmentLedger& ledger, Store& store, Replication& replication,
              Dictionaries& dictionaries, SetChanges& changes, RankConnections& connections,
              ProcessEndings& endings, Checkpoints& checkpoints, Evacuations& evacuations)
      : job_(job),
        out_(out),
        outcome_(outcome),
        resources_(resources),
        attachments_(attachments),
        ledger_(ledger),
        store_(store),
        replication_(replication),
        dictionaries_(dictionaries),
        changes_(changes),
        connections_(connections),
        endings_(endings),
        checkpoints_(checkpoints),
        evacuations_(evacuations) {}

  void on(const HostAdded& event);
  void on(const HostLost& event);
  void on(const HostsSevered& event);
  void on(const HostUnwanted& event);
  /// A process cannot reach another process of this job.
  void on_severed(ProcessId process, const Severed& report);
  void on(const HostVacated& notice) { vacated_.insert(notice.host); }
  void on(const HostMayBeFree& notice) { maybe_free_.insert(notice.host); }

  /// Has the store leave the vacated hosts that have no process left.
  void clear_out_emptied();
  /// Gives back the leaving hosts that hold nothing any more.
  void release_free();

 private:
  void release(HostId id);
  void forget_contents(HostId id);

  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Resources& resources_;
  Attachments& attachments_;
  SegmentLedger& ledger_;
  Store& store_;
  Replication& replication_;
  Dictionaries& dictionaries_;
  SetChanges& changes_;
  RankConnections& connections_;
  ProcessEndings& endings_;
  Checkpoints& checkpoints_;
  Evacuations& evacuations_;
  // The hosts that the two steps have to look at, so that no event costs a look at every host.
  std::set<HostId> vacated_;
  std::set<HostId> maybe_free_;
};

}  // namespace ductile::control
