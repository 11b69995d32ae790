// The controller's rules for the other jobs that this one meets.

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "control/controller.hpp"

namespace ductile::control {
namespace {

bool may_come_from_abroad(const Question& question) {
  const auto* port = std::get_if<UsePort>(&question);
  const auto* dictionary = std::get_if<UseDictionary>(&question);
  return (port != nullptr && port->use == UsePort::Use::connect) ||
         (dictionary != nullptr && dictionary->use == UseDictionary::Use::look_up);
}

}  // namespace

void Controller::on(const HeardFromOtherJob& event) {
  const auto is_there = [this](ProcessId process) { return job_.members.is_connected(process); };
  const Overloaded hear{
      [&](const Ask& ask) { hear_from_abroad(event.process, ask); },
      [&](const Withdraw& withdrawal) {
        desk_.withdraw({event.process, withdrawal.ticket}, job_);
      },
      // A transport repeats its notes, so none need be kept.
      [&](const SendNote& request) {
        const TransportNote& note = request.note;
        job_.actions.emplace_back(is_there(note.to.process) ? Tell{note.to.process, NoteArrived{note}}
                                                            : Tell{event.process, NoteReturned{note}});
      },
      [&](const Nudge& nudge) {
        if (is_there(nudge.process)) {
          job_.actions.emplace_back(Tell{nudge.process, Poll{}});
        }
      },
      [](const auto&) {},
  };
  std::visit(hear, event.message);
}

void Controller::hear_from_abroad(ProcessId process, const Ask& ask) {
  const Asker asker{process, ask.ticket};
  const auto* visit = std::get_if<Visit>(&ask.question);
  if (may_come_from_abroad(ask.question) && !ask.party) {
    desk_.ask(process, ask, job_);
  } else if (visit == nullptr) {
    asker.refuse(ErrorClass::other, "one job cannot ask that of another", job_.actions);
  } else if (round_.under_way()) {
    postponed_.emplace_back(HeardFromOtherJob{process, ask});
  } else {
    receive_visitor(asker, *visit);
  }
}

void Controller::receive_visitor(const Asker& visitor, const Visit& visit) {
  job_.visitors.insert(job_of(visitor.process));
  // Those whom it has come for may have failed before it listened.
  if (ProcessSet failed = job_.failed.within(ProcessSet::whole_job(job_.plan.number)); !failed.empty()) {
    job_.actions.emplace_back(Tell{visitor.process, Failed{std::move(failed)}});
  }
  Visited visited;
  if (visit.is_from_home && !job_.is_spread()) {
    visited.generation = job_.attachments.of_run(std::max(job_.members.runs(), 1U)).generation;
  }
  visitor.answer(visited, job_.actions);
}

void Controller::break_with_neighbour(ProcessId process, const Severed& report) {
  // Neither job can give up a host for the other's sake. If only the two processes failed, others might wait
  // for them for ever.
  const JobNumber other = job_of(report.peer);
  if (job_.visitors.contains(other) && !job_.failed.contains(report.peer)) {
    job_.report(
        fmt::format("{} cannot reach a process of another job: {}", job_.name(process), report.reason));
    job_.announce_failure(ProcessSet::whole_job(other));
    job_.actions.emplace_back(Tell{report.peer, Failed{ProcessSet::whole_job(job_.plan.number)}});
  }
}

void Controller::on(const FailedInOtherJob& event) {
  if (const ProcessSet news = event.processes.without(job_.failed); !news.empty()) {
    job_.announce_failure(news);
  }
}

void Controller::on(const OtherJobEnded& event) {
  // A guess at its size that has the arena replaced after a few visits.
  constexpr std::uint32_t litter_of_a_job = 8;
  desk_.forget(ProcessSet::whole_job(event.job), job_);
  std::erase_if(postponed_, [&](const Event& postponed) {
    const auto* heard = std::get_if<HeardFromOtherJob>(&postponed);
    return heard != nullptr && job_of(heard->process) == event.job;
  });
  if (job_.visitors.erase(event.job) > 0) {
    litter_ += litter_of_a_job;
    job_.actions.emplace_back(TellAll{NeighbourGone{event.job}});
  }
}

}  // namespace ductile::control
