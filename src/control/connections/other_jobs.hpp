#pragma once

#include <algorithm>
#include <set>

#include "control/questions/question_dispatcher.hpp"
#include "control/quiesce/quiesce_round.hpp"

namespace ductile::control {

struct OtherJobsUses {
  const JobView& job_;
  Outbox& out_;
  std::set<JobNumber>& connected_jobs_;
  Failures& failures_;
  Attachments& attachments_;
  QuiesceRound& round_;
  QuestionDispatcher& dispatcher_;
};

/// The rules for other jobs that this one meets through MPI_Comm_connect and its like. This machine alone
/// changes the set of connected jobs.
class OtherJobs : OtherJobsUses {
 public:
  explicit OtherJobs(const OtherJobsUses& uses) : OtherJobsUses(uses) {}

  /// Returns false for a Visit that has to wait for the quiesce round, and be tried again.
  bool try_to_hear(const HeardFromOtherJob& event) {
    if (const auto* ask = std::get_if<Ask>(&event.message)) {
      return try_to_answer(event.process, *ask);
    }
    if (const auto* withdrawal = std::get_if<Withdraw>(&event.message)) {
      dispatcher_.withdraw({event.process, withdrawal->ticket});
    } else if (const auto* request = std::get_if<SendNote>(&event.message)) {
      // A transport repeats its notes, so none need be kept for a process that is still starting.
      const TransportNote& note = request->note;
      if (job_.members.is_connected(note.to.process)) {
        out_.tell(note.to.process, NoteArrived{note});
      } else if (job_.members.is_gone(note.to.process)) {
        out_.tell(event.process, NoteReturned{note});
      }
    } else if (const auto* nudge = std::get_if<Nudge>(&event.message);
               nudge != nullptr && job_.members.is_connected(nudge->process)) {
      out_.tell(nudge->process, Poll{});
    }
    return true;
  }

  void on(const Visiting& event) { connected_jobs_.insert(event.job); }
  void on(const FailedInOtherJob& event) { failures_.announce_new(event.processes); }

  void on(const OtherJobEnded& event) {
    // The other job's size is not known. This guess has the arena renewed after a few visits.
    constexpr std::uint32_t rings_of_a_job = 8;
    dispatcher_.forget(ProcessSet::whole_job(event.job));
    if (connected_jobs_.erase(event.job) > 0) {
      out_.notify(RingsAbandoned{rings_of_a_job});
      out_.tell_all(VisitedJobEnded{event.job});
    }
  }

  /// A process of this job cannot reach a process of another.
  void on_severed(ProcessId process, const Severed& report) {
    // Neither job can give up a host for the other's sake. If only the two processes failed for each other,
    // other processes might wait for them for ever. So each job takes all of the other for failed.
    const JobNumber other = job_of(report.peer);
    if (connected_jobs_.contains(other) && !failures_.all().contains(report.peer)) {
      out_.report(
          fmt::format("{} cannot reach a process of another job: {}", job_.name(process), report.reason));
      failures_.announce(ProcessSet::whole_job(other));
      out_.tell(report.peer, Failed{ProcessSet::whole_job(job_.plan().number)});
    }
  }

 private:
  bool try_to_answer(ProcessId process, const Ask& ask) {
    const Asker asker{process, ask.ticket};
    const auto* visit = std::get_if<Visit>(&ask.question);
    const auto* port = std::get_if<UsePort>(&ask.question);
    const auto* dictionary = std::get_if<UseDictionary>(&ask.question);
    const bool is_open_to_others = (port != nullptr && port->use == UsePort::Use::connect) ||
                                   (dictionary != nullptr && dictionary->use == UseDictionary::Use::look_up);
    if (is_open_to_others && !ask.party) {
      dispatcher_.ask(process, ask);
    } else if (visit == nullptr) {
      out_.refuse(asker, ErrorClass::other, "one job cannot ask that of another");
    } else if (round_.under_way()) {
      return false;
    } else {
      receive_visitor(asker, *visit);
    }
    return true;
  }

  void receive_visitor(const Asker& visitor, const Visit& visit) {
    connected_jobs_.insert(job_of(visitor.process));
    // The processes that the visitor has come for may have failed before it listened.
    if (ProcessSet failed = failures_.all().within(ProcessSet::whole_job(job_.plan().number));
        !failed.empty()) {
      out_.tell(visitor.process, Failed{std::move(failed)});
    }
    Visited visited;
    if (visit.is_from_home && !job_.is_spread()) {
      visited.generation = attachments_.of_run(std::max(job_.members.runs(), 1U)).generation;
    }
    out_.answer(visitor, visited);
  }
};

}  // namespace ductile::control
