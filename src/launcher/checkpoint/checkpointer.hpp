#pragma once

#include <optional>
#include <set>

#include "launcher/checkpoint/job_storage.hpp"

namespace ductile::launcher {

/// mpiexec's part in making a checkpoint. The Checkpointer asks the controller for one when it is due, and
/// carries out the controller's orders for storage. It reports to the controller only through the event
/// queue.
class Checkpointer : Pinned {
 public:
  Checkpointer(const JobParts& job, JobStorage& storage) : job_(job), storage_(storage) {}

  /// Starts the interval of --checkpoint-every anew.
  void schedule_next();
  /// Asks for a checkpoint if the signal is that of --checkpoint-on, and says whether it is.
  bool try_to_handle_signal(int signal);
  /// Gives what the controller is to hear in the event's place: a failure that may pass becomes a
  /// postponement.
  control::Event postpone_if_passing(control::Event event);

  void carry_out(const control::StorageOrder& order);
  void carry_out(const control::CheckpointOver& result);
  void on_host_saved(HostId host, const HostSaved& saved);
  void on_host_ended(HostId host);

  /// Ends the attempt that is under way, if any, and lets the ranks and the streams go on.
  void release();
  /// Asks again for the checkpoint of --checkpoint-on, since a job that returns to a checkpoint forgets the
  /// request.
  void repeat_signal_request();

 private:
  using Source = control::CheckpointAsked::Source;
  using StorageOutcome = control::StorageNews::Outcome;

  /// Tells the controller how an attempt has fared.
  void report(control::Attempt attempt, StorageOutcome outcome, const std::string& reason = {}) const {
    job_.events.push(control::StorageNews{attempt, outcome, reason});
  }

  void suspend(control::Attempt attempt);
  void write(control::Attempt attempt);
  void ask_for_last_checkpoint() const { job_.events.push(control::CheckpointAsked{Source::signal, true}); }
  void commit_if_due();
  void complete_manifest(const std::vector<image::ImageFile>& images);
  void commit();
  void tell_of_failure(const control::CheckpointOver& result);

  JobParts job_;
  JobStorage& storage_;
  const CheckpointSettings& settings_ = storage_.settings();

  Timer schedule_{job_.loop, [this] { job_.events.push(control::CheckpointAsked{Source::schedule}); }};
  /// After the signal, a checkpoint is tried again and again until one succeeds.
  bool is_signalled_ = false;
  Timer signal_retry_{job_.loop, [this] { ask_for_last_checkpoint(); }};
  std::string last_failure_;

  /// Runs for --checkpoint-patience, from the attempt `watched_` on.
  Timer patience_{job_.loop, [this] { report(watched_, StorageOutcome::overdue, obstacle_); }};
  control::Attempt watched_{};
  /// The obstacle for whose end a checkpoint waits, and the postponed attempt.
  std::string obstacle_;
  std::optional<control::Attempt> postponed_;
  os::Nanoseconds postponement_ = 0;
  Timer postponement_end_{job_.loop, [this] { report(attempt_, StorageOutcome::due); }};

  // The attempt under way.
  control::Attempt attempt_{};
  os::Nanoseconds began_ = 0;
  std::optional<os::Nanoseconds> drain_time_;
  std::string folder_;
  Manifest manifest_;
  /// The hosts that have yet to save their part, and whether the ranks have saved theirs.
  std::set<HostId> unsaved_;
  bool is_commit_due_ = false;
  Timer input_wait_{job_.loop, [this] { commit_if_due(); }};
  bool is_committed_ = false;
};

}  // namespace ductile::launcher
