#pragma once

#include <set>

#include "control/questions/question_dispatcher.hpp"
#include "control/quiesce/quiesce_round.hpp"

namespace ductile::control {

/// The rules for other jobs that this one meets through MPI_Comm_connect and its like. This machine alone
/// changes the set of connected jobs.
class OtherJobs {
 public:
  OtherJobs(const JobView& job, Outbox& out, std::set<JobNumber>& connected_jobs, Failures& failures,
            Attachments& attachments, QuiesceRound& round, QuestionDispatcher& dispatcher)
      : job_(job),
        out_(out),
        connected_jobs_(connected_jobs),
        failures_(failures),
        attachments_(attachments),
        round_(round),
        dispatcher_(dispatcher) {}

  /// Returns false for a Visit that has to wait for the quiesce round, and be tried again.
  bool try_to_hear(const HeardFromOtherJob& event);
  void on(const Visiting& event) { connected_jobs_.insert(event.job); }
  void on(const FailedInOtherJob& event);
  void on(const OtherJobEnded& event);
  /// A process of this job cannot reach a process of another.
  void on_severed(ProcessId process, const Severed& report);

 private:
  bool try_to_answer(ProcessId process, const Ask& ask);
  void receive_visitor(const Asker& visitor, const Visit& visit);

  const JobView& job_;
  Outbox& out_;
  std::set<JobNumber>& connected_jobs_;
  Failures& failures_;
  Attachments& attachments_;
  QuiesceRound& round_;
  QuestionDispatcher& dispatcher_;
};

}  // namespace ductile::control
