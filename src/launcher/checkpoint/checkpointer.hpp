#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>

#include "launcher/checkpoint/job_files.hpp"
#include "launcher/checkpoint/origin.hpp"
#include "launcher/cluster/agents.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/requests/request_server.hpp"

namespace ductile::launcher {

/// The launcher's part in checkpoints: it asks for them when they are due, carries out the controller's
/// orders for storage, and sets a saved job up again.
class Checkpointer : Pinned {
 public:
  /// The rest of the launcher.
  struct Job {
    EventLoop& loop;
    const LaunchPlan& plan;
    control::Controller& controller;
    Agents& agents;
    RequestServer& commands;
    JobInput& input;
    JobOutput& output;
    EventHandler emit;
    std::function<void(const control::Actions&)> perform;
    std::function<void(const control::Record&)> record;
    /// Those that have not been handled yet, with the time that they have left.
    std::function<std::vector<control::Alarm>()> list_alarms;
    /// The status with which to end, once the user wants an end.
    std::function<std::optional<int>()> hurried_status;
  };

  Checkpointer(Job job, Origin& origin);

  /// Starts the job's processes: new ones, or those of the origin's checkpoint.
  void start();

  /// The job has come to its end with that status. The second is for when its processes have gone.
  void note_end(int status);
  void clean_up(int status);

  JobFiles& files() { return files_; }

  /// Gives what the controller is to hear in the event's place. A failure that may pass becomes a
  /// postponement.
  control::Event screen(control::Event event);

  void carry_out(const control::StorageOrder& order);
  void carry_out(const control::CheckpointOver& verdict);

  void carry_out(const control::Revive& order);
  void hear(HostId host, const HostSaved& report);
  /// No report is going to come from there.
  void forget(HostId host);
  /// The job's processes must be gone, and their events and alarms with them.
  void carry_out(const control::ReturnToCheckpoint& order);

  /// Takes a signal if it is the one that asks for a checkpoint, and says whether it was.
  bool try_to_take(int signal);

  /// Something else is about to be said on standard error.
  void end_progress() { progress_.reset(); }

 private:
  void report(const std::string& text) { job_.perform({control::Report{text}}); }
  std::string choose_directory() const;
  void open_directory();
  /// Settles where the job's checkpoints and its undo log go.
  void settle(const std::string& directory);
  JobFolder job_folder() const { return {launch_.directory, launch_.lineage}; }
  void set_schedule();

  void suspend(control::Attempt attempt);
  void write(control::Attempt attempt);
  void commit_if_due();
  void complete_manifest(const std::vector<image::ImageFile>& images);
  void commit();
  /// `manifest_` must be its own.
  void note_latest(const CheckpointFolder& folder);
  void release();
  void tell_of_failure(const control::CheckpointOver& verdict);

  // retention.cpp
  /// Removes the job's checkpoints but the newest `kept`, and says whether there were any.
  bool prune(std::uint32_t kept);
  bool try_to_free_space();

  // job_starts.cpp
  void show_progress();
  void bind_ranks();
  void start_afresh();
  void record_from(std::uint32_t segment);
  /// These fail, with the cause, if the job cannot return. The first tries the older checkpoints in turn.
  void return_to(SavedJob saved, std::vector<CheckpointFolder> older, const std::vector<control::Host>& hosts,
                 const control::Limits& limits, const std::optional<std::string>& cause);
  void restore(const SavedJob& saved, control::Actions actions, bool is_new_launcher);
  void take_input_over(const SavedJob& saved);
  void return_to_start();
  void count_failure(const control::ReturnToCheckpoint& order);
  void go_back(const control::ReturnToCheckpoint& order);
  void give_up(const std::string& reason, int status);

  Job job_;
  CheckpointSettings settings_;
  std::unique_ptr<CheckpointDirectory> directory_;
  /// The origin's, until the job has started.
  std::optional<SavedJob> saved_;
  std::vector<CheckpointFolder> older_;
  /// Whether an earlier launcher has run this job.
  bool is_continued_;
  SavedLaunch launch_;
  /// That of the job's ranks, which is an earlier one if they are restored from an earlier release's
  /// checkpoint.
  std::uint32_t link_version_ = control::link_version;
  JobFiles files_;
  bool is_running_ = false;
  /// When the ranks were started or last restored, and in the second case which files they had not written.
  std::int64_t running_since_ = 0;
  std::optional<std::set<std::string>> unwritten_before_;

  Timer schedule_;
  Timer watch_;
  control::Attempt watched_{};
  /// Until the job has been saved after the signal, it is tried again and again.
  bool is_signalled_ = false;
  Timer next_try_;
  /// While a checkpoint waits for an obstacle to pass.
  std::string obstacle_;
  std::optional<control::Attempt> postponed_;
  os::Nanoseconds postponement_ = 0;
  Timer due_;
  /// Of the restart with which this launcher begins.
  std::optional<Progress> progress_;
  Timer progress_timer_;

  // The checkpoint under way.
  os::Nanoseconds began_ = 0;
  std::optional<os::Nanoseconds> drain_time_;
  std::string folder_;
  control::Attempt attempt_{};
  /// The hosts that have yet to save their part, and whether the ranks have saved theirs.
  std::set<HostId> unsaved_;
  bool is_commit_due_ = false;
  Timer input_wait_;
  bool is_committed_ = false;
  /// Afterwards it is that of the newest.
  Manifest manifest_;

  /// The newest that this job has made or come from.
  std::optional<CheckpointSummary> latest_;
  std::string last_failure_;
  std::uint32_t returns_ = 0;
  /// The ranks whose failure has caused the latest return, as the events file names them.
  std::string failed_ranks_;
  /// How often each signal has come of a crash since the latest checkpoint was made.
  std::map<int, int> crashes_;
  /// Checkpoints of this job that it has gone back past, and that are therefore of no use.
  std::set<std::uint32_t> abandoned_;
};

}  // namespace ductile::launcher
