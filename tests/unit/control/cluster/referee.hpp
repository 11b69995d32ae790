#pragma once

#include "control/cluster/store_oracle.hpp"

namespace ductile::control::simulated {

/// Checks what must hold of a job on several hosts, whatever befalls it.
class Referee : public Witness {
 public:
  Referee(const Launcher& launcher, Marks& marks, bool is_traced)
      : launcher_(launcher), marks_(marks), is_traced_(is_traced) {}

  /// Whether a failure is now meant to be survived.
  bool is_under_way() const { return !expectations_.communicators.empty(); }
  /// Checks the job once nothing is left to happen until the program is woken.
  void check_rest() const;
  void check_end(int status) const;

  void note_event(const Event& event) override;
  void note_actions(const Actions& actions) override;
  void note_late_event() override { ++marks_["a fenced host speaks"]; }
  void note_arrival() override { ++marks_["a note arrives"]; }
  void note_communicator(const Party& party) override;
  void note_snapshot() override { at_snapshot_ = expectations_; }
  void note_checkpoint() override { at_checkpoint_ = at_snapshot_; }
  void note_restart() override;

 private:
  /// What a return to a checkpoint takes back.
  struct Expectations {
    StoreOracle store;
    /// By epoch or round.
    std::map<std::uint64_t, ProcessSet> communicators;
    bool is_protected = false;
    bool is_recovering = false;
  };

  void note_loss();
  void note_action(const Action& action);
  void check_restore(const RestoreProcesses& order);
  void check_process(const Process& process, HostId host) const;

  const Launcher& launcher_;
  Marks& marks_;
  bool is_traced_;
  Expectations expectations_;
  Expectations at_snapshot_;
  Expectations at_checkpoint_;
  /// The clients that wait for a ResizeOver, and the requests that wait for a CheckpointOver.
  std::set<ClientId> clients_;
  std::set<std::uint64_t> requests_;
  std::set<CopyId> copies_;
  /// Hosts that have gone and yet get orders. A postponed event must end them in the same step.
  std::set<HostId> gone_hosts_in_use_;
  /// For each host that the present actions give back: its processes, less those that later actions start.
  std::map<HostId, std::int64_t> still_populated_;
  bool has_restarted_ = false;
  std::string last_report_;
};

}  // namespace ductile::control::simulated
