#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/job_state.hpp"
#include "control/protocol/asker.hpp"
#include "control/quiesce_round.hpp"

namespace ductile::control {

/// Takes the job through a checkpoint, and back from one:
///
///   waiting     until every process uses MPI, and no recovery or other round is under way
///   draining    the threads still run, so that none is stopped half-way through a message
///   parking     the ranks detach and stop their threads; then the snapshot is taken
///   writing     their images
///   committing  the manifest; then the ranks attach, and communicate again
///
/// If the job's processes change before the commit, or it is postponed, it starts again from the top. An
/// evacuation is a checkpoint after which one host's processes are restored elsewhere, while the others wait
/// to attach.
class Checkpoints {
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

  /// What it works on.
  struct Job {
    JobState& state;
    QuiesceRound& round;
  };

  State state() const { return state_; }
  bool is_restoring() const { return state_ >= State::restoring; }

  void wish(const CheckpointAsked& wish);
  void ask(const Asker& asker, const JobState& job);

  /// The round that this machine began has brought all to rest.
  void on_drained(const Job& job);
  void on_report(ProcessId process, const Suspension& report, const Job& job);
  void on_news(const StorageNews& news, const Job& job);
  void review(const Job& job);

  /// A snapshot that has been taken is no longer fit to move processes by.
  void note_disturbance() { is_disturbed_ = true; }
  /// The host whose processes are to move, now that they have been saved. One of the next three follows.
  std::optional<HostId> take_due_move() { return std::exchange(due_move_, std::nullopt); }
  void give_up_move(const std::string& reason, const Job& job) { fail(reason, job); }
  void skip_move(const Job& job);
  /// The evacuation is over. A checkpoint that has begun for it goes on, and moves nothing.
  void withdraw_move();
  /// Why the checkpoint for an evacuation has just failed, if it has.
  std::optional<std::string> take_move_failure() { return std::exchange(move_failure_, std::nullopt); }

  /// Starts these from their images, and goes on when each has come back. Unless they move, the controller is
  /// a snapshot that has been read.
  void restore(const ProcessSet& processes, const std::map<HostId, std::vector<SegmentId>>& segments,
               bool is_move, JobState& job);
  bool is_being_restored(ProcessId process) const { return participants_.contains(process); }
  void on_back(ProcessId process, const Job& job);
  void on_gone_again(ProcessId process) { awaited_.insert(process); }

  void fields(auto& visit) {
    visit(state_, attempt_, watched_, participants_, awaited_, present_, next_, is_disturbed_, due_move_,
          move_failure_);
  }

 private:
  struct Caller {
    Asker asker;
    Epoch epoch{};
    std::uint32_t run = 0;

    /// Whether it has gone or rolled back since it asked.
    bool is_stale(const JobState& job) const;
    void fields(auto& visit) { visit(asker, epoch, run); }
  };

  /// Those who wait for one checkpoint.
  struct Audience {
    std::vector<CheckpointAsked> wishes;
    std::vector<Caller> callers;

    bool empty() const { return wishes.empty() && callers.empty(); }
    void fields(auto& visit) { visit(wishes, callers); }
  };

  /// Whoever comes before the snapshot is served by it.
  Audience& audience_for_newcomer() { return state_ < State::writing ? present_ : next_; }

  void order(StorageOrder::Step step, JobState& job) const;
  void await_all();
  void suspend(JobState& job);
  void try_to_begin(const Job& job);
  bool is_upset(const Job& job) const;
  std::string reason_for_delay(const Job& job) const;
  void answer_callers(const Reply& reply, JobState& job) const;

  /// Lets the ranks go on from wherever they are.
  void release(const Job& job);
  void succeed(const Job& job);
  void answer_all(const Job& job);
  void fail(const std::string& reason, const Job& job, bool is_too_late = false);
  void turn_to_next();

  State state_ = State::idle;
  Attempt attempt_{};
  /// The attempt for which the latest watch was ordered.
  Attempt watched_{};
  ProcessSet participants_;
  std::set<ProcessId> awaited_;
  Audience present_;
  Audience next_;
  /// Whether the ranks have been told anything since the snapshot.
  bool is_disturbed_ = false;
  std::optional<HostId> due_move_;
  std::optional<std::string> move_failure_;
  /// It holds only while waiting, and so is in no snapshot.
  bool is_postponed_ = false;
};

}  // namespace ductile::control
