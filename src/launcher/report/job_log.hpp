#pragma once

#include <optional>
#include <set>
#include <string>

#include "control/protocol/job_messages.hpp"
#include "launcher/common/progress.hpp"
#include "launcher/output/job_output.hpp"
#include "launcher/process/backtraces.hpp"
#include "launcher/report/job_profile.hpp"

namespace ductile::launcher {

/// What mpiexec itself says of a job: its lines on standard error, and the records of the events file.
class JobLog : Pinned {
 public:
  /// Opens the file of --events for appending, or fails. With an empty `events_path` nothing is recorded.
  JobLog(EventLoop& loop, JobOutput& output, std::string events_path);

  void set_job_name(std::string name) { job_name_ = std::move(name); }

  void tell_user(const std::string& text);
  void tell_user_lines(const std::string& lines);
  /// Writes one JSON object on a line. After it has failed once, later calls write nothing.
  void record(const control::Record& record);

  /// Only the first few different backtraces are printed.
  void tell_of_crash(const std::string& who, const Crash& crash);
  void note_profile(std::uint32_t rank, control::RankProfile profile) { profile_[rank] = std::move(profile); }
  /// Prints and records the ranks' profiles, if there are any.
  void conclude_profile();

  /// Shows that the activity goes on, until `end_progress` or the next line for the user.
  void show_progress(std::string activity);
  void end_progress() { progress_.reset(); }

 private:
  void update_progress();
  void write_event(const std::string& line);

  JobOutput& output_;
  std::string events_path_;
  os::Descriptor events_file_;
  os::Nanoseconds started_ = os::now();
  std::string job_name_;
  std::optional<Progress> progress_;
  Timer progress_timer_;
  std::set<std::vector<std::string>> backtraces_;
  JobProfile profile_;
};

}  // namespace ductile::launcher
