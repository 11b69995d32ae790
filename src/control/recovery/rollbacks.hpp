#pragma once

#include <string>
#include <vector>

#include "control/membership/placement.hpp"
#include "control/questions/question_dispatcher.hpp"
#include "control/quiesce/quiesce_round.hpp"

namespace ductile::control {

struct RollbacksUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Membership& members_;
  Sets& sets_;
  ReinitRegion& region_;
  ProcessLifecycle& lifecycle_;
  Attachments& attachments_;
  QuiesceRound& round_;
  SegmentLedger& ledger_;
  QuestionDispatcher& dispatcher_;
};

/// Decides when the Reinit region rolls back, and into which world: after failures, for a fault that the
/// program declares, and for a forced resize.
class Rollbacks : RollbacksUses {
 public:
  explicit Rollbacks(const RollbacksUses& uses) : RollbacksUses(uses) {}

  /// A member of the region's world has been killed. The job ends with `status` if it cannot recover.
  void on_failure(ProcessId process, std::string description, int status);
  void on_fault(ProcessId process, Epoch epoch);
  /// A rank that a resize has added has failed for good, and the region does without it.
  void drop_newcomer(ProcessId process, const std::string& reason);
  void resize(const ResizeAsked& request);
  void withdraw(ClientId client);
  /// A rank stands at the region's entry. When all do, a recovery is over.
  void on_enter(ProcessId process, Epoch epoch);

  /// Begins the new epoch, if one is due.
  void review();

  /// No checkpoint is taken while a rollback is due or under way, so only the count of recoveries is saved.
  std::uint32_t save() const { return recoveries_; }
  void load(std::uint32_t recoveries) { recoveries_ = recoveries; }

 private:
  /// A forced resize whose client waits for the region to open.
  struct Resize {
    ClientId client{};
    std::uint32_t size_before = 0;
    std::uint32_t size_asked = 0;
    /// Why it has not come out as asked.
    std::string shortfall;
  };

  /// What the next rollback is for. One is due if any process has failed or a size is wanted.
  struct Causes {
    ProcessSet failed;
    /// For the user. A dropped newcomer has none, and does not count as a recovery.
    std::vector<std::string> descriptions;
    std::optional<std::uint32_t> size;
    std::vector<HostId> hosts;
  };

  /// Why the job cannot recover, or an empty string.
  std::string obstacle_to_recovery(const Member& failed) const;
  /// Whether a rollback now would neither start nor end a process.
  bool keeps_all_processes() const;
  void roll_back(const Causes& causes);
  /// Expels the processes that are not to be in the next epoch's world, and returns that world.
  ProcessSet choose_next_world(std::optional<std::uint32_t> wanted_size);
  void announce(const Causes& causes, const ProcessSet& before);
  void fill_world(const ProcessSet& newcomers, const std::vector<HostId>& hosts);
  /// Moves these to the new world, and returns those of them that must be started again.
  ProcessSet replace_failed(const ProcessSet& old_members);
  /// Gives new hosts to the replacements whose hosts are lost. Returns false if there is no host.
  bool try_to_place(const ProcessSet& replacements, Placer& placer);
  void add_newcomers(const ProcessSet& newcomers, const std::vector<HostId>& hosts, const Role& model);

  Causes causes_;
  std::optional<Resize> resize_;
  std::uint32_t recoveries_ = 0;
};

}  // namespace ductile::control
