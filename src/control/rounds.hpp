#pragma once

#include <map>
#include <set>
#include <string>

#include "control/job_state.hpp"
#include "control/protocol/asker.hpp"

namespace ductile::control {

/// The rounds of one set and tag, in each of which callers agree on a version and become a communicator.
/// docs/reference/mpix/process-sets.md has the rules.
class Series {
 public:
  Series() = default;
  Series(std::uint32_t id, std::string set) : id_(id), set_(std::move(set)) {}

  void join(const Asker& asker, JobState& job);
  /// The process is gone.
  void excuse(ProcessId process, const JobState& job);
  /// The process waits in MPI_Finalize for the rest of its world.
  void note_finalizing(ProcessId process);
  /// Tells the latest communicator when it is out of date, and closes the round if it can. `rounds` counts
  /// those of the whole job.
  void review(std::uint64_t& rounds, JobState& job);

  std::vector<Asker> withdraw(const Askers& askers) { return withdraw_from(waiters_, askers); }
  /// If that asker waits here, all who do are refused.
  void time_out(const Asker& asker, Actions& actions);

  bool is_idle() const { return waiters_.empty(); }
  /// That on which the latest round has closed.
  std::uint32_t version() const { return version_; }

  void fields(auto& visit) {
    visit(id_, set_, waiters_, opened_at_, dismissed_, round_, version_, members_, absent_, finalizing_,
          has_one_returned_, has_one_ended_, has_one_come_late_, is_outdated_);
  }

 private:
  /// An immutable set counts as a chain whose only version is 0.
  std::uint32_t newest(JobState& job) const { return job.sets.newest_version(set_); }
  Description describe(std::uint32_t version, JobState& job) const;
  bool is_available(ProcessId process, const JobState& job) const;
  /// Whether all of them wait who can.
  bool are_waiting(const ProcessSet& processes, const JobState& job) const;
  /// Whether the absent cannot end, because they wait in MPI_Finalize for one who waits here.
  bool is_awaited_by_all_absent(const JobState& job) const;
  bool has_newer_ready(JobState& job) const;
  bool try_to_close(std::uint32_t version, std::uint64_t& rounds, JobState& job);
  /// Dismisses the waiters that no version after this one holds.
  void dismiss_left_out(std::uint32_t version, JobState& job);
  void dismiss(const Asker& asker, JobState& job);

  std::uint32_t id_ = 0;
  std::string set_;
  Waiters waiters_;
  std::uint32_t opened_at_ = 0;
  /// Those that have been given MPI_COMM_NULL, and have not called since.
  std::set<ProcessId> dismissed_;

  // The latest communicator.
  std::uint64_t round_ = 0;
  std::uint32_t version_ = 0;
  ProcessSet members_;
  /// Its members that have neither called again nor gone.
  std::set<ProcessId> absent_;
  /// Those of the absent that have called MPI_Finalize.
  std::set<ProcessId> finalizing_;
  bool has_one_returned_ = false;
  bool has_one_ended_ = false;
  /// Whether a member of its version that was left out has called since.
  bool has_one_come_late_ = false;
  bool is_outdated_ = false;
};

/// All series of the job.
class Rounds {
 public:
  /// It fails if there is no such set.
  void join(const Asker& asker, const JoinRound& request, JobState& job);
  void excuse(ProcessId process, const JobState& job);
  void note_finalizing(ProcessId process, JobState& job);
  /// Call it whenever a chain has advanced or a process has gone.
  void review(JobState& job);
  std::vector<Asker> withdraw(const Askers& askers);
  void time_out(const Asker& asker, Actions& actions);

  /// Whether the program makes communicators from ductile://job, and the newest version that it has taken.
  bool follows_job() const { return follows_job_; }
  std::uint32_t job_version_taken() const { return job_version_taken_; }
  /// A number for a meeting, which no round has.
  std::uint64_t next_number() { return ++rounds_; }

  void fields(auto& visit) { visit(series_, rounds_, next_id_, follows_job_, job_version_taken_); }

 private:
  /// By set and tag.
  using Table = std::map<std::pair<std::string, std::string>, Series>;

  Table::iterator review(Table::iterator series, JobState& job);

  Table series_;
  std::uint64_t rounds_ = 0;
  std::uint32_t next_id_ = 0;
  bool follows_job_ = false;
  std::uint32_t job_version_taken_ = 0;
};

/// Those of them that were newcomers now matter to the job.
void note_shared_communicator(const ProcessSet& processes, JobState& job);

}  // namespace ductile::control
