#pragma once

#include <optional>
#include <string>

#include "launcher/common/progress.hpp"
#include "launcher/output/job_output.hpp"
#include "launcher/report/event_log.hpp"

namespace ductile::launcher {

/// What mpiexec itself says of a job: its lines on standard error, and the records of the events file.
class JobLog : Pinned {
 public:
  JobLog(EventLoop& loop, JobOutput& output, EventLog events)
      : output_(output), events_(std::move(events)), progress_timer_(loop, [this] { update_progress(); }) {}

  void set_job_name(std::string name) { job_name_ = std::move(name); }

  void tell_user(const std::string& text);
  void record(const control::Record& event);

  /// Shows that the activity goes on, until `end_progress` or the next line for the user.
  void show_progress(std::string activity);
  void end_progress() { progress_.reset(); }

 private:
  void update_progress();

  JobOutput& output_;
  EventLog events_;
  std::string job_name_;
  std::optional<Progress> progress_;
  Timer progress_timer_;
};

}  // namespace ductile::launcher
