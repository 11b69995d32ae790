#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/membership/process_lifecycle.hpp"
#include "control/quiesce/quiesce_round.hpp"
#include "control/store/store.hpp"

namespace ductile::control {

struct CheckpointsUses {
  const JobView& job_;
  Outbox& out_;
  Outcome& outcome_;
  Resources& resources_;
  ProcessLifecycle& lifecycle_;
  QuiesceRound& round_;
};

/// Takes the job through a checkpoint, and back from one:
///
///   waiting     until the quiesce round can be had
///   draining    the threads still run, so that none is stopped half-way through a message
///   parking     the ranks detach and stop their threads; then the snapshot is taken
///   writing     the ranks hand their state to their agents
///   committing  until that is captured, or durable if `holds_job`; then the ranks communicate again
///   restoring   after a restart, until all processes are back
///   moving      for an evacuation: one host's processes are restored elsewhere, while the others wait
///
/// If the job's processes change before the commit, or storage postpones the attempt, it starts again.
class Checkpoints : CheckpointsUses {
 public:
  enum class State : std::uint8_t {
    idle,
    waiting,
    draining,
    parking,
    writing,
    committing,
    restoring,
    moving
  };

  explicit Checkpoints(const CheckpointsUses& uses) : CheckpointsUses(uses) {}

  State state() const { return state_; }
  bool is_restoring() const { return state_ >= State::restoring; }
  /// Whether the ranks must wait for the commit: for a stop, for a move, or for a rank that has asked.
  bool holds_job() const;

  /// A request with Source::evacuation also leads to SavedForEvacuation or NotSavedForEvacuation.
  void on(const CheckpointAsked& request) { requesters_to_join().requests.push_back(request); }
  /// A rank has asked SaveJob.
  void ask(const Asker& asker);
  void on(const DrainedForCheckpoint& /*notice*/) { suspend(); }
  void on_report(ProcessId process, const Suspension& report);
  void on(const StorageNews& news);
  /// The snapshot no longer describes the job, so no process may be moved by it.
  void note_host_lost() { sent_at_suspension_.reset(); }
  void review();

  // One of these three must answer SavedForEvacuation.
  void move(const ProcessSet& processes, const SegmentsByHost& segments);
  void skip_move() { release_and_succeed(); }
  void give_up_move(const std::string& reason) { fail(reason); }
  /// The evacuation is over. A checkpoint that has begun for it goes on, and moves nothing.
  void withdraw_move();

  /// Restores all processes from their images, in a controller that has been loaded from a snapshot.
  void restart(const SegmentsByHost& segments);
  bool is_being_restored(ProcessId process) const { return participants_.contains(process); }
  /// A restored process has said Hello, or has disconnected again.
  void on_back(ProcessId process);
  void on_gone_again(ProcessId process) { awaited_.insert(process); }

  saved::Checkpoints save() const { return {attempt_, present_.callers, next_.callers}; }
  void load(const saved::Checkpoints& saved);

 private:
  using Caller = saved::CheckpointCaller;

  /// Those who wait for one checkpoint: from outside the job, and from its ranks.
  struct Requesters {
    std::vector<CheckpointAsked> requests;
    std::vector<Caller> callers;

    bool empty() const { return requests.empty() && callers.empty(); }
  };

  /// Whoever asks before the snapshot is taken is served by it.
  Requesters& requesters_to_join() { return state_ < State::writing ? present_ : next_; }
  /// Whether the caller has gone or rolled back since it asked.
  bool is_stale(const Caller& caller) const;
  /// Whether ranks have been sent anything since Suspend. A parked rank has not read that, so its image lacks
  /// it, while the snapshot counts it as delivered.
  bool is_disturbed() const { return sent_at_suspension_ != out_.sent_to_ranks(); }
  std::string reason_for_delay() const;

  void order(StorageOrder::Step step) { out_.emit(StorageOrder{step, attempt_}); }
  void await_all() { awaited_ = participants_.as_set(); }
  void try_to_begin();
  void suspend();
  void on_committed(const std::vector<ProcessSet>& bundles);
  void restore(const ProcessSet& processes, const SegmentsByHost& segments);

  /// Lets the ranks go on from wherever they are.
  void release();
  void release_and_succeed();
  void answer_success();
  void answer_callers(const Reply& reply);
  void fail(const std::string& reason, bool is_too_late = false);
  void turn_to_next();

  State state_ = State::idle;
  Attempt attempt_{};
  /// The attempt for which the latest Step::watch was ordered.
  Attempt watched_{};
  /// While waiting: storage has met an obstacle, and is going to say when to try again.
  bool is_postponed_ = false;
  ProcessSet participants_;
  /// The participants that have yet to finish the present step.
  std::set<ProcessId> awaited_;
  std::optional<std::uint64_t> sent_at_suspension_;
  Requesters present_;
  Requesters next_;
};

}  // namespace ductile::control
