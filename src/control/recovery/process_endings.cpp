#include "control/recovery/process_endings.hpp"

#include <csignal>

#include "os/signal_name.hpp"

namespace ductile::control {

void ProcessEndings::on(const Exited& event) {
  if (!members_.is_live(event.who)) {
    return;
  }
  const ProcessId process = event.who.process;
  const Member member = members_[process];
  const std::string exit = fmt::format("{} exited with status {}", job_.name(process), event.code);
  const int status = event.code != 0 ? event.code : exit_status::error;
  const bool is_unfinished = member.phase == Phase::vanished;
  const std::string description =
      exit + (is_unfinished ? " without finalizing MPI" : " without initializing MPI");
  const bool never_came = member.standing == Standing::newcomer && member.phase == Phase::started;
  if (outcome_.stopping()) {
    if (is_unfinished || event.code != 0) {
      outcome_.note_error(status, is_unfinished ? description : exit);
    }
    accept_end(process);
  } else if (is_unfinished || never_came) {
    if (!try_to_do_without(process, description, is_unfinished ? status : event.code)) {
      outcome_.fail_job(status, description + "; ending the job");
    } else if (!member.is_dispensable() && !outcome_.finished()) {
      outcome_.note_error(status,
                          fmt::format("since that was an exit, the job will end with status {}", status));
    }
  } else if (member.standing == Standing::newcomer && job_.is_protected(process)) {
    try_to_do_without(process, exit + " without entering the Reinit region", status);
  } else {
    if (event.code != 0 && member.phase == Phase::started) {
      watchdog_.note_false_start();
    }
    if (event.code != 0) {
      outcome_.note_error(event.code, exit);
    }
    accept_end(process);
  }
}

void ProcessEndings::on(const Killed& event) {
  if (members_.is_live(event.who)) {
    on_death(event.who.process, event.signal,
             fmt::format("{} was killed by {}{}", job_.name(event.who.process), os::signal_name(event.signal),
                         event.signal == SIGXFSZ ? " at the limit on a file's size (ulimit -f)" : ""));
  }
}

void ProcessEndings::on(const NotStarted& event) {
  const auto& [status, reason] = event.cause;
  if (!members_.is_live(event.who) || changes_.decline(event.who.process, reason)) {
    return;
  }
  if (members_[event.who.process].standing != Standing::newcomer ||
      !try_to_do_without(event.who.process, reason, status)) {
    outcome_.fail_job(status, reason);
  }
}

void ProcessEndings::on_abort(ProcessId process, const Abort& request) {
  const int status = as_exit_status(request.status);
  const Standing standing = members_[process].standing;
  const std::string description = fmt::format("{} gave up: {}", job_.name(process), request.reason);
  if (standing == Standing::independent) {
    give_up_world_of(process, description, status);
  } else if (standing != Standing::newcomer || !try_to_do_without(process, description, status)) {
    outcome_.fail_job(status, fmt::format("{} ended the job: {}", job_.name(process), request.reason));
  }
}

void ProcessEndings::on_vanished_alarm(Incarnation who) {
  if (!members_.is_live(who) || members_[who.process].phase != Phase::vanished) {
    return;
  }
  const std::string description =
      fmt::format("the MPI program of {} left without finalizing", job_.name(who.process));
  if (!try_to_do_without(who.process, description, exit_status::error)) {
    outcome_.fail_job(exit_status::error, description + "; ending the job");
  }
}

void ProcessEndings::on_death(ProcessId process, int signal, std::string description) {
  const int status = exit_status::signal_base + signal;
  if (outcome_.stopping()) {
    outcome_.note_error(status, description);
    return accept_end(process);
  }
  out_.record("failure", {{"rank", std::int64_t{ordinal_of(process)}},
                          {"host", job_.host(members_[process].host).name},
                          {"signal", signal}});
  const bool is_failure = !outcome_.has_forwarded(signal);
  if (is_failure && job_.is_protected(process)) {
    members_.fail(process, os::is_crash(signal));
    rollbacks_.on_failure(process, std::move(description), status);
  } else if (!is_failure || !try_to_do_without(process, description, status)) {
    fail_or_return(signal, description, ProcessSet::only(process));
  }
}

void ProcessEndings::fail_or_return(int signal, const std::string& description, const ProcessSet& failed) {
  const int status = exit_status::signal_base + signal;
  if (job_.limits().on_failure == OnFailure::restart && !outcome_.has_forwarded(signal)) {
    outcome_.return_to_checkpoint({status, description, failed});
  } else {
    outcome_.fail_job(status, description + "; ending the job");
  }
}

void ProcessEndings::accept_end(ProcessId process) {
  outcome_.note_success();
  lifecycle_.retire(process);
}

bool ProcessEndings::try_to_do_without(ProcessId process, const std::string& description, int status) {
  const Member member = members_[process];
  const OnFailure policy = job_.limits().on_failure;
  if (member.standing == Standing::independent && policy == OnFailure::abort) {
    give_up_world_of(process, description, status);
    return true;
  }
  const bool is_in_region = job_.is_protected(process);
  if (!member.is_dispensable() && (is_in_region || policy != OnFailure::carry_on)) {
    return false;
  }
  out_.notify(RingsAbandoned{1});
  if (is_in_region) {
    rollbacks_.drop_newcomer(process, description);
    return true;
  }
  if (spawns_.abandon(member.world, description)) {
    return true;
  }
  // The change that has added the process must not wait for it any longer.
  changes_.note_started(process);
  lifecycle_.expel(process);
  failures_.announce(ProcessSet::only(process));
  if (members_.size() == 0 && !outcome_.has_had_success()) {
    outcome_.fail_job(status, description + "; no rank is left");
  } else if (status != 0) {
    out_.report(description + "; the job goes on without it");
  }
  return true;
}

void ProcessEndings::give_up_world_of(ProcessId process, const std::string& description, int status) {
  out_.report(description + "; ending the processes that were spawned with it, since they have disconnected");
  if (status != 0) {
    outcome_.note_error(status, fmt::format("the others go on, and the job will end with status {}", status));
  }
  const ProcessSet lost = members_.still_there(sets_[members_[process].world]);
  for (const ProcessId sibling : lost) {
    lifecycle_.expel(sibling);
  }
  out_.notify(RingsAbandoned{lost.size()});
  // Whoever still has a communicator with them gets errors.
  failures_.announce(lost);
}

void ProcessEndings::finish_job_if_empty() {
  // A job that is stopping replaces no process that has failed.
  if (members_.count(Phase::ended) + (outcome_.stopping() ? members_.count(Phase::failed) : 0) <
      members_.size()) {
    return;
  }
  if (outcome_.stopping() || (outcome_.has_had_success() && !job_.region.recovering())) {
    outcome_.finish();
  } else {
    outcome_.fail_job(exit_status::error, "giving up, because no rank is left");
  }
}

}  // namespace ductile::control
