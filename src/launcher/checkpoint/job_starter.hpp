#pragma once

#include <map>

#include "launcher/checkpoint/job_storage.hpp"

namespace ductile::launcher {

/// Starts a job: afresh, from a checkpoint, or again after a failure. Prepares the controller, the files and
/// the streams, and returns the actions that start the processes. If the job cannot be started, the actions
/// end it.
class JobStarter : Pinned {
 public:
  JobStarter(const JobParts& job, JobStorage& storage) : job_(job), storage_(storage) {}

  control::Actions start(Origin& origin);
  /// The job's processes must be gone, and their events and alarms with them.
  control::Actions start_again(const control::ReturnToCheckpoint& order);
  /// Has a host restore processes from the latest checkpoint.
  void carry_out(const control::RestoreProcesses& order);

 private:
  control::Actions start_afresh();
  void bind_ranks();

  // These three fail, with the cause, if the job cannot return.
  control::Actions go_back(const control::ReturnToCheckpoint& order);
  void count_failure(const control::ReturnToCheckpoint& order);
  void return_to_start();
  /// Tries `saved`, and then the older checkpoints in turn. `failure` is null for the restart with which a
  /// launcher begins.
  control::Actions return_to(SavedJob saved, std::vector<CheckpointFolder> older,
                             const control::JobPlan& plan, const control::ReturnToCheckpoint* failure);
  void restore_files_and_streams(const SavedJob& saved, bool is_new_launcher);
  void take_input_over(const SavedJob& saved);

  JobParts job_;
  JobStorage& storage_;
  std::uint32_t returns_ = 0;
  /// How often the job has crashed, by the number of its latest checkpoint then and by the signal.
  std::map<std::pair<std::uint32_t, int>, int> crashes_;
};

}  // namespace ductile::launcher
