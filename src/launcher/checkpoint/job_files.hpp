#pragma once

#include <map>
#include <set>

#include "launcher/checkpoint/job_folder.hpp"
#include "launcher/checkpoint/job_parts.hpp"

namespace ductile::launcher {

/// mpiexec's part in the undo log: tells the hosts where to record, puts their records in order, and has the
/// job's files taken back.
class JobFiles : Pinned {
 public:
  /// The launch's directory must be known before any of the functions is called.
  JobFiles(const JobParts& job, const SavedLaunch& launch, bool accepts_changes)
      : job_(job), launch_(launch), accepts_changes_(accepts_changes) {}

  /// Has the hosts log further changes in that log segment, which must exist.
  void record(std::uint32_t segment);
  void give_sequence_number(HostId host) {
    job_.agents.answer(host, undo::SequenceNumber{++last_sequence_number_});
  }
  void hear(const undo::LogFailure& failure);
  /// Notes that the log segment is incomplete. No return can cross it.
  void note_failure(std::uint32_t segment, const std::string& reason);

  /// The processes that each host is going to run.
  using Placement = std::map<HostId, ProcessSet>;

  /// Changes nothing. Fails, with the cause, unless the job can return to the checkpoint on these hosts, or
  /// to its start if there is none. The files of the ranks' output are to be cut back to `output_sizes`.
  void check_return(const SavedJob* saved, const Placement& placement,
                    const std::map<std::string, std::uint64_t>& output_sizes);
  /// Carries out the return that has been checked last. If that fails half-way, it can be done again.
  void take_back();
  void hear(HostId host, ReturnStep step) { steps_[host] = std::move(step); }

  /// Whether the return that has been checked last needs that file, or changes it.
  bool is_written_by_job(const std::string& path) const { return written_.contains(path); }

 private:
  JobFolder folder() const { return {launch_.directory, launch_.lineage}; }
  std::string choose_aside_folder() const;
  /// Waits for a ReturnStep from each host. The controller deals with a host that is lost meanwhile.
  void await_steps(const std::set<HostId>& hosts);
  /// Refuses or warns if the job has written local files on hosts that it has left.
  void check_absent_hosts();
  void tell_of_return(const std::vector<std::string>& set_aside) const;

  JobParts job_;
  const SavedLaunch& launch_;
  bool accepts_changes_;
  /// Whether the job has run under this launcher.
  bool has_recorded_ = false;
  std::uint64_t last_sequence_number_ = 0;
  std::optional<std::uint32_t> failed_segment_;

  // The return that is being checked or carried out.
  undo::PlaybackOrder order_;
  std::map<HostId, ReturnStep> steps_;
  std::set<std::string> written_;
  std::vector<std::string> warnings_;
};

}  // namespace ductile::launcher
