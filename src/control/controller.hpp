#pragma once

#include <set>
#include <string>
#include <vector>

#include "control/checkpoints.hpp"
#include "control/rollbacks.hpp"
#include "control/stall_watch.hpp"

namespace ductile::control {

/// Puts the job's state in one order: an event goes in, actions come out. It has no socket, clock or thread.
/// It hands each event to the machines that it concerns, and endings.cpp has what follows when a process
/// ends, host_changes.cpp when a host comes or goes, and visits.cpp when another job calls.
class Controller {
 public:
  Controller() = default;
  explicit Controller(JobPlan plan);

  Actions start();

  /// In place of `start`, for a snapshot that was taken at StorageOrder::Step::write.
  /// The processes of each bundle stay on one host.
  Actions restart(const std::vector<Host>& hosts, const Limits& limits,
                  const std::vector<ProcessSet>& bundles = {});

  Actions handle(const Event& event);

  const JobPlan& plan() const { return job_.plan; }
  const Membership& members() const { return job_.members; }
  ProcessSet job_processes() { return job_.sets.job(); }
  const SegmentLedger& segments() const { return desk_.segments(); }
  /// As "rank 3 on node7".
  std::string name(ProcessId process) const { return job_.name(process); }
  Epoch epoch() const { return job_.region.epoch(); }
  Checkpoints::State checkpoint_state() const { return checkpoints_.state(); }
  /// Whether the job would now outlive the loss of a host.
  bool can_recover() const;
  std::uint32_t completed_rounds() const { return round_.completed(); }

  void fields(auto& visit) {
    visit(job_, desk_, rollbacks_, stall_watch_, round_, postponed_, evacuation_, litter_, false_start_,
          checkpoints_);
  }

 private:
  struct Evacuation {
    ClientId client{};
    HostId host{};
    Host::State state_before{};
    /// Whether its processes have gone, and the store has been told to follow.
    bool is_empty = false;

    void fields(auto& visit) { visit(client, host, state_before, is_empty); }
  };

  void on(const Connected& event);
  void on(const Said& event);
  void on(const Disconnected& event);
  void on(const Exited& event);
  void on(const Killed& event);
  void on(const Broken& event);
  void on(const Signalled& event);
  void on(const Alarm& alarm);
  void on(const Started& event);
  void on(const NotStarted& event);
  void on(const ResizeAsked& event);
  void on(const ResizeWithdrawn& event);
  void on(const HeardFromOtherJob& event);
  void on(const Visiting& event) { job_.visitors.insert(event.job); }
  void on(const FailedInOtherJob& event);
  void on(const OtherJobEnded& event);
  void on(const CheckpointAsked& wish) { checkpoints_.wish(wish); }
  void on(const StorageNews& news);
  void on(const HostAdded& event);
  void on(const HostReady& event);
  void on(const HostLost& event);
  void on(const HostsSevered& event);
  void on(const HostUnwanted& event);
  void on(const EvacuationAsked& request);
  void on(const Copied& news) { desk_.copies().on_copied(news, desk_.segments(), job_); }

  void hear_from_abroad(ProcessId process, const Ask& ask);
  void receive_visitor(const Asker& visitor, const Visit& visit);
  void break_with_neighbour(ProcessId process, const Severed& report);

  void hear_of_severance(ProcessId process, const Severed& report);
  /// It returns the line for the user.
  std::string give_up_host(const HostLost& event);
  /// Has the store leave the hosts that have been emptied, and gives back those that it has left.
  void review_hosts();
  void release_if_free(HostId id);

  // evacuations.cpp
  /// The checkpoint for it has been committed.
  void move_ranks_off(HostId host, const std::vector<ProcessSet>& bundles);
  /// The obstacle is empty if it has succeeded.
  void end_evacuation(const std::string& obstacle);
  void call_off_failed_evacuation();

  /// For a restart. It returns, for each of the old hosts, the new one that takes over what it held.
  std::map<HostId, HostId> reseat_all(const std::vector<Host>& hosts, const std::vector<ProcessSet>& bundles);
  void fail_to_restore(int status, const std::string& reason);

  Checkpoints::Job for_checkpoints() { return {job_, round_}; }
  void take_while_restoring(const Event& event);
  /// The job cannot go on after this death. It ends, or returns to a checkpoint.
  void succumb(int signal, const std::string& death);

  /// Whether an event that needs an attachment has to be postponed.
  bool must_wait(const Event& event) const;
  void welcome(ProcessId process);
  void ask(ProcessId process, const Ask& ask);
  void enter_region(ProcessId process, Epoch epoch);
  void set_in_use(ProcessId process, bool open);
  /// Whether the job can begin a round of quiescing.
  bool can_quiesce() const;
  void reattach(ProcessId asker);
  void drained(ProcessId process, const Drained& report);

  void abort(ProcessId process, const Abort& request);
  void die(ProcessId process, int signal, std::string death);
  /// The job goes on without a process that has come to grief. It returns false if it cannot.
  bool try_to_do_without(ProcessId process, const std::string& misfortune, int status);
  /// Ends an independent process and the rest of its world, and no other.
  void give_up_world_of(ProcessId process, const std::string& misfortune, int status);
  void see_off(ProcessId process);
  void force_shrink(const ResizeAsked& request);

  /// Draws the consequences that depend on the job's whole state, after each event.
  void review();
  /// Finishes the job if nobody is left in it.
  void check_end();
  void check_region(bool out_of_patience);
  void check_absentee(bool out_of_patience);

  JobState job_;
  Desk desk_;
  Rollbacks rollbacks_;
  StallWatch stall_watch_;
  QuiesceRound round_;
  Checkpoints checkpoints_;
  /// The events that need an attachment, while a round is replacing it.
  std::vector<Event> postponed_;
  std::optional<Evacuation> evacuation_;
  /// How many processes have left rings in the arena, which only a new one gets rid of.
  std::uint32_t litter_ = 0;
  /// Whether a process has exited with an error before it began to use MPI.
  bool false_start_ = false;
};

}  // namespace ductile::control
