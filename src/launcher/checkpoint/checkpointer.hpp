#pragma once

#include <optional>
#include <set>

#include "launcher/checkpoint/checkpoint_requests.hpp"

namespace ductile::launcher {

/// mpiexec's part in making a checkpoint. The Checkpointer asks the controller for one when it is due, and
/// carries out the controller's orders for storage. It reports to the controller only through the event
/// queue.
///
/// A checkpoint is *captured* when the agents have all that the processes hold, and *committed* when that is
/// durable. Unless the job must wait for the commit, the controller is done at the capture, and the
/// Checkpointer answers those who have asked.
class Checkpointer : Pinned {
 public:
  Checkpointer(const JobParts& job, JobStorage& storage) : job_(job), storage_(storage) {}

  CheckpointRequests& requests() { return requests_; }

  /// Starts the interval of --checkpoint-every anew.
  void schedule_next();
  /// Asks for a checkpoint if the signal is that of --checkpoint-on, and says whether it is.
  bool try_to_handle_signal(int signal);
  /// Gives what the controller is to hear in the event's place: a failure that may pass becomes a
  /// postponement.
  control::Event postpone_if_passing(control::Event event);

  void carry_out(const control::StorageOrder& order);
  void carry_out(const control::CheckpointOver& result);
  void hear(HostId host, const HostSaved& saved);
  void hear(HostId host, const HostStored& stored);
  void on_host_ended(HostId host);

  /// Waits for the commit of a captured checkpoint, which outlasts the ranks. For a job that ends or returns.
  void finish_storing();
  /// Ends the attempt that is under way, if any, and lets the ranks and the streams go on.
  void release();
  /// Asks again for the checkpoint of --checkpoint-on, since a job that returns to a checkpoint forgets the
  /// request.
  void repeat_signal_request();

 private:
  using Source = control::CheckpointAsked::Source;
  using StorageOutcome = control::StorageNews::Outcome;

  /// A checkpoint from the suspension of its ranks to its commit.
  struct Draft {
    control::Attempt attempt{};
    std::string folder;
    Manifest manifest;
    std::string unread_input;
    /// The hosts that have yet to capture their part, and to store it.
    std::set<HostId> unsaved;
    std::set<HostId> unstored;
    std::optional<HostStored> failure;
    bool have_ranks_written = false;
    bool is_captured = false;
    /// Whether the undo log has begun the checkpoint's segment.
    bool has_segment = false;
    os::Nanoseconds began = 0;
    os::Nanoseconds drain_time = 0;
    /// These are set once the job has gone on before the commit.
    std::optional<os::Nanoseconds> pause;
    std::vector<control::CheckpointAsked> requests;
  };

  /// Tells the controller how an attempt has fared.
  void report(control::Attempt attempt, StorageOutcome outcome, const std::string& reason = {}) const {
    job_.events.push(control::StorageNews{attempt, outcome, reason});
  }
  bool is_in_background() const { return draft_ && draft_->pause; }

  void suspend(control::Attempt attempt);
  void write();
  void ask_for_last_checkpoint() { requests_.take(control::CheckpointAsked{Source::signal, true}); }
  void advance();
  void capture();
  void commit();
  void fail(const std::string& reason, bool may_pass);
  void drop_draft(std::optional<std::uint32_t> committed = {});
  void conclude(const control::CheckpointOver& result);
  void tell_of_failure(const control::CheckpointOver& result);

  JobParts job_;
  JobStorage& storage_;
  const CheckpointSettings& settings_ = storage_.settings();
  CheckpointRequests requests_{job_, storage_, [this] { return is_in_background(); }};

  Timer schedule_{job_.loop, [this] { requests_.take(control::CheckpointAsked{Source::schedule}); }};
  /// After the signal, a checkpoint is tried again and again until one succeeds.
  bool is_signalled_ = false;
  Timer signal_retry_{job_.loop, [this] { ask_for_last_checkpoint(); }};
  std::string last_failure_;

  /// Runs for --checkpoint-patience, from the attempt `watched_` on.
  Timer patience_{job_.loop, [this] {
                    is_in_background() ? patience_.start(settings_.patience)
                                       : report(watched_, StorageOutcome::overdue, obstacle_);
                  }};
  control::Attempt watched_{};
  /// The obstacle for whose end a checkpoint waits, and the postponed attempt.
  std::string obstacle_;
  std::optional<control::Attempt> postponed_;
  os::Nanoseconds postponement_ = 0;
  Timer postponement_end_{job_.loop, [this] { report(attempt_, StorageOutcome::due); }};
  /// After a failure in the background, the next checkpoint holds the job, builds on no other, and takes no
  /// memory for copies.
  bool is_cautious_ = false;

  // The controller's attempt.
  control::Attempt attempt_{};
  os::Nanoseconds began_ = 0;
  std::optional<os::Nanoseconds> drain_time_;
  std::optional<Draft> draft_;
  /// Calls `advance` outside the agents' handlers.
  Timer advance_{job_.loop, [this] { advance(); }};
};

}  // namespace ductile::launcher
