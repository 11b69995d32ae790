// The controller's rules for a process that ends, and for those that would then wait for it in vain.

#include <fmt/core.h>

#include <csignal>

#include "control/controller.hpp"
#include "os/signal_name.hpp"

namespace ductile::control {

void Controller::abort(ProcessId process, const Abort& request) {
  const int status = as_exit_status(request.status);
  const Standing standing = job_.members[process].standing;
  const std::string misfortune = fmt::format("{} gave up: {}", job_.name(process), request.reason);
  if (standing == Standing::independent) {
    give_up_world_of(process, misfortune, status);
  } else if (standing != Standing::newcomer || !try_to_do_without(process, misfortune, status)) {
    job_.outcome.end(status, fmt::format("{} ended the job: {}", job_.name(process), request.reason),
                     job_.actions);
  }
}

void Controller::on(const Exited& event) {
  if (!job_.members.is_live(event.who)) {
    return;
  }
  const ProcessId process = event.who.process;
  const Member member = job_.members[process];
  const std::string exit = fmt::format("{} exited with status {}", job_.name(process), event.code);
  const int status = event.code != 0 ? event.code : exit_status::error;
  const bool is_unfinished = member.phase == Phase::vanished;
  const std::string misfortune =
      exit + (is_unfinished ? " without finalizing MPI" : " without initializing MPI");
  const bool never_came = member.standing == Standing::newcomer && member.phase == Phase::started;
  if (job_.outcome.stopping()) {
    if (is_unfinished || event.code != 0) {
      job_.outcome.blemish(status, is_unfinished ? misfortune : exit, job_.actions);
    }
    see_off(process);
  } else if (is_unfinished || never_came) {
    if (!try_to_do_without(process, misfortune, is_unfinished ? status : event.code)) {
      job_.outcome.end(status, misfortune + "; ending the job", job_.actions);
    } else if (!member.is_dispensable() && !job_.outcome.finished()) {
      job_.outcome.blemish(status,
                           fmt::format("since that was an exit, the job will end with status {}", status),
                           job_.actions);
    }
  } else if (member.standing == Standing::newcomer && job_.is_protected(process)) {
    try_to_do_without(process, exit + " without entering the Reinit region", status);
  } else {
    if (event.code != 0) {
      false_start_ = false_start_ || member.phase == Phase::started;
      job_.outcome.blemish(event.code, exit, job_.actions);
    }
    see_off(process);
  }
}

void Controller::on(const Killed& event) {
  if (!job_.members.is_live(event.who)) {
    return;
  }
  const ProcessId process = event.who.process;
  die(process, event.signal,
      fmt::format("{} was killed by {}{}", job_.name(process), os::signal_name(event.signal),
                  event.signal == SIGXFSZ ? " at the limit on a file's size (ulimit -f)" : ""));
}

void Controller::die(ProcessId process, int signal, std::string death) {
  const int status = exit_status::signal_base + signal;
  if (job_.outcome.stopping()) {
    job_.outcome.blemish(status, death, job_.actions);
    return see_off(process);
  }
  job_.actions.emplace_back(Record{"failure",
                                   {{"rank", std::int64_t{ordinal_of(process)}},
                                    {"host", job_.host(job_.members[process].host).name},
                                    {"signal", signal}}});
  const bool is_failure = !job_.outcome.has_forwarded(signal);
  if (is_failure && job_.is_protected(process)) {
    job_.members.fail(process, os::is_crash(signal));
    rollbacks_.on_failure(process, std::move(death), status, job_);
  } else if (!is_failure || !try_to_do_without(process, death, status)) {
    succumb(signal, death);
  }
}

void Controller::on(const NotStarted& event) {
  if (!job_.members.is_live(event.who) ||
      desk_.changes().decline(event.who.process, event.cause.reason, job_)) {
    return;
  }
  if (job_.members[event.who.process].standing != Standing::newcomer ||
      !try_to_do_without(event.who.process, event.cause.reason, event.cause.status)) {
    on(event.cause);
  }
}

bool Controller::try_to_do_without(ProcessId process, const std::string& misfortune, int status) {
  const Member member = job_.members[process];
  if (member.standing == Standing::independent && job_.plan.limits.on_failure == OnFailure::abort) {
    give_up_world_of(process, misfortune, status);
    return true;
  }
  const bool is_in_region = job_.is_protected(process);
  if (!member.is_dispensable() && (is_in_region || job_.plan.limits.on_failure != OnFailure::carry_on)) {
    return false;
  }
  ++litter_;
  if (is_in_region) {
    rollbacks_.drop_newcomer(process, misfortune, job_);
    return true;
  }
  if (desk_.spawns().abandon(member, misfortune, job_)) {
    return true;
  }
  desk_.changes().note_started(process);
  job_.expel(process);
  job_.announce_failure(ProcessSet::only(process));
  if (job_.members.size() == 0 && !job_.has_had_success) {
    job_.outcome.end(status, misfortune + "; no rank is left", job_.actions);
  } else if (status != 0) {
    job_.report(misfortune + "; the job goes on without it");
  }
  return true;
}

void Controller::give_up_world_of(ProcessId process, const std::string& misfortune, int status) {
  job_.report(misfortune + "; ending the processes that were spawned with it, since they have disconnected");
  if (status != 0) {
    job_.outcome.blemish(status, fmt::format("the others go on, and the job will end with status {}", status),
                         job_.actions);
  }
  const ProcessSet lost = job_.members.still_there(job_.sets[job_.members[process].world]);
  for (const ProcessId sibling : lost) {
    job_.expel(sibling);
    ++litter_;
  }
  // Whoever still has a communicator with them gets errors.
  job_.announce_failure(lost);
}

void Controller::see_off(ProcessId process) {
  const Member& member = job_.members[process];
  job_.has_had_success = true;
  if (member.is_leaving()) {
    job_.vacated.insert(member.host);
  }
  if (job_.is_in_region_world(process) && member.standing == Standing::essential) {
    job_.members.end(process);
  } else {
    job_.members.remove(process);
    ++litter_;
  }
  job_.sets.remove_from_job(process);
  job_.departures.push_back(process);
}

void Controller::force_shrink(const ResizeAsked& request) {
  const ProcessSet before = job_.sets.job();
  const ProcessSet leavers = before.slice(request.size, before.size());
  if (!leavers.empty()) {
    job_.sets.set_job(before.without(leavers));
    job_.record_resize(before, before.without(leavers), "forced");
    for (const ProcessId process : leavers) {
      job_.vacated.insert(job_.members[process].host);
      job_.expel(process);
      ++litter_;
    }
    job_.announce_failure(leavers);
  }
  job_.actions.emplace_back(ResizeOver{request.client});
}

void Controller::check_end() {
  const Membership& members = job_.members;
  if (members.count(Phase::ended) + (job_.outcome.stopping() ? members.count(Phase::failed) : 0) <
      members.size()) {
    return;
  }
  if (job_.outcome.stopping() || (job_.has_had_success && !job_.region.recovering())) {
    job_.outcome.finish(job_.actions);
  } else {
    job_.outcome.end(exit_status::error, "giving up, because no rank is left", job_.actions);
  }
}

void Controller::check_region(bool out_of_patience) {
  const Region& region = job_.region;
  if (!region.has_waiters() && !region.recovering()) {
    return;
  }
  const auto give_up = [&](const std::string& who, const char* deed) {
    job_.outcome.end(
        exit_status::error,
        fmt::format("{} has {} while others wait for it at the {} of the Reinit region; every rank must "
                    "call MPIX_Reinit and return from it",
                    who, deed, region.is_open() ? "end" : "entry"),
        job_.actions);
  };
  const SetId world = region.world().name;
  const Member* closed = job_.members.first_in(world, Phase::finalized);
  closed = closed != nullptr ? closed : job_.members.first_in(world, Phase::detached);
  if (const Member* ended = job_.members.first_in(world, Phase::ended)) {
    give_up(job_.name(ended->process()), "exited");
  } else if (!region.protects() && !region.world().members.without(job_.sets.job()).empty()) {
    give_up("a rank", "failed or left the job");
  } else if (closed != nullptr && out_of_patience) {
    give_up(job_.name(closed->process()), "finalized MPI");
  } else if (closed != nullptr) {
    // It may only be between a session and MPI_Init.
    job_.look_again(Alarm::Concern::finalized);
  }
}

void Controller::check_absentee(bool out_of_patience) {
  const Member* absentee = job_.members.absentee();
  if (absentee == nullptr) {
    return;
  }
  if (false_start_ || out_of_patience) {
    job_.outcome.end(exit_status::error,
                     fmt::format("{} exited without initializing MPI, which other ranks use; ending the job",
                                 job_.name(absentee->process())),
                     job_.actions);
  } else {
    // The others may be about to end without needing it.
    job_.look_again(Alarm::Concern::absent);
  }
}

}  // namespace ductile::control
