#pragma once

#include <optional>
#include <string>

#include "control/protocol/job_messages.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/output/job_output.hpp"

namespace ductile::launcher {

/// What mpiexec itself says of a job: its lines on standard error, and the records of the events file.
class JobLog : Pinned {
 public:
  /// Opens the file of --events for appending, or fails. With an empty `events_path` nothing is recorded.
  JobLog(EventLoop& loop, JobOutput& output, std::string events_path);

  void set_job_name(std::string name) { job_name_ = std::move(name); }

  void tell_user(const std::string& text);
  /// Writes one JSON object on a line. After it has failed once, later calls write nothing.
  void record(const control::Record& record);

  /// Shows that the activity goes on, until `end_progress` or the next line for the user.
  void show_progress(std::string activity);
  void end_progress() { progress_.reset(); }

 private:
  void update_progress();

  JobOutput& output_;
  std::string events_path_;
  os::Descriptor events_file_;
  os::Nanoseconds started_ = os::now();
  std::string job_name_;
  std::optional<Progress> progress_;
  Timer progress_timer_;
};

}  // namespace ductile::launcher
