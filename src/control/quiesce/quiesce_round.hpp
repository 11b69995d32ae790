#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "control/membership/job_view.hpp"
#include "control/quiesce/attachments.hpp"

namespace ductile::control {

/// Brings all communication to rest, and starts it again on a new attachment:
///
///   draining   ranks send nothing new, and count frames until all that were sent have arrived
///   held       only for a checkpoint, which says when to go on
///   attaching  ranks take the new attachment, and resume when all have
///
/// The job has one round at a time. The table in quiesce_round.cpp says who may begin it.
class QuiesceRound {
 public:
  enum class Purpose : std::uint8_t {
    checkpoint,
    /// A rank has asked for it, under DUCTILE_TEST_REATTACH.
    drill,
    /// Frees the rings that departed processes have left in the arena.
    arena_renewal,
  };

  enum class Obstacle : std::uint8_t {
    none,
    job_is_stopping,
    several_programs,
    connected_to_other_job,
    round_under_way,
    rank_not_connected,
    recovery_under_way,
    rank_has_finalized,
  };

  QuiesceRound(const JobView& job, Outbox& out, Attachments& attachments)
      : job_(job), out_(out), attachments_(attachments) {}

  bool under_way() const { return state_ != State::idle; }
  std::uint32_t completed() const { return kept_.completed_rounds; }

  /// The first thing that keeps a round from beginning for that purpose.
  Obstacle obstacle_to(Purpose purpose) const;
  /// There must be no obstacle. All of the job's processes take part.
  void begin(Purpose purpose);

  /// Begins a drill, or has the rank wait for the round that is under way.
  void on_reattach(ProcessId asker);
  void on_drained(ProcessId process, const Drained& report);
  void on_attached(ProcessId process, const Attached& report);
  void on_disconnected(ProcessId process);
  void on(const RingsAbandoned& notice) { kept_.stale_ring_count += notice.count; }
  void renew_arena_if_due();

  // For the checkpoint that has begun the round.
  /// Whether the round goes on, and the job is still as it was when the round began.
  bool is_intact() const;
  bool has_heard_from(ProcessId process) const { return reports_.contains(process); }
  std::uint64_t frames_in_flight() const { return in_flight_; }
  /// Lets the ranks communicate again, from wherever the round stands.
  void release();
  /// For a restart: the restored ranks are where the checkpoint's round was held.
  void hold_again();

  /// Ends the round without Resume, for a rollback.
  void cancel();

  const saved::Quiescing& save() const { return kept_; }
  void load(const saved::Quiescing& saved) { kept_ = saved; }

 private:
  enum class State : std::uint8_t { idle, draining, held, attaching };

  void attach(Medium medium);
  void stop_waiting_for(ProcessId process);
  void resume();

  const JobView& job_;
  Outbox& out_;
  Attachments& attachments_;
  saved::Quiescing kept_;
  State state_ = State::idle;
  Purpose purpose_{};
  std::uint32_t participants_ = 0;
  std::map<ProcessId, Drained> reports_;
  /// Frames sent less frames received, over all reports.
  std::uint64_t in_flight_ = 0;
  /// The participants that have attached, or have gone and need not.
  std::set<ProcessId> attached_;
};

}  // namespace ductile::control
