#pragma once

#include <optional>
#include <string>
#include <vector>

#include "launcher/requests/messages.hpp"
#include "os/descriptor.hpp"

namespace ductile::launcher {

struct JobStatus {
  JobSummary summary;
  /// Empty if only the summary was asked for.
  std::vector<RankReport> ranks;
  CheckpointReport checkpoints;
  NetworkReport network;
  /// Empty for a job of the first release.
  ShareReport shares;
};

/// Nothing if no such job runs, or if it ends meanwhile. Fails if its launcher does not answer.
std::optional<JobStatus> ask_job(const std::string& name, const ToJob& question);

/// Fails if no such job runs.
std::vector<StackReport> ask_for_stacks(const std::string& name);

/// All of the user's jobs on this host. Those that do not answer are left out, with a warning.
std::vector<JobSummary> ask_all_jobs();

/// The report is empty if no such job runs.
CheckpointReport ask_about_checkpoints(const std::string& name);

[[noreturn]] void fail_unknown_job(const std::string& name);
[[noreturn]] void fail_silent_job(const std::string& name, const os::Descriptor& socket);

}  // namespace ductile::launcher
