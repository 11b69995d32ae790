#include "control/checkpoint/checkpoints.hpp"

#include <algorithm>
#include <utility>

namespace ductile::control {
namespace {

using Step = StorageOrder::Step;

bool is_for_move(const CheckpointAsked& request) {
  return request.source == CheckpointAsked::Source::evacuation;
}

/// A process that the job cannot do without, and that has left MPI for good, or null.
const Member* find_departed(const JobView& job) {
  if (job.members.count(Phase::ended) + job.members.count(Phase::detached) == 0) {
    return nullptr;
  }
  for (const auto& [process, member] : job.members.all()) {
    const bool is_needed = member.standing == Standing::essential && job.is_in_region_world(process);
    if (is_needed && (member.phase == Phase::ended || member.phase == Phase::detached)) {
      return &member;
    }
  }
  return nullptr;
}

/// As "rank 1 on node7, rank 2 on node7 and 5 more".
template <class Processes>
std::string name_some(const Processes& processes, const JobView& job) {
  constexpr std::size_t most_named = 4;
  std::string names;
  std::size_t count = 0;
  for (const ProcessId process : processes) {
    if (++count <= most_named) {
      names += (count > 1 ? ", " : "") + job.name(process);
    }
  }
  return count > most_named ? fmt::format("{} and {} more", names, count - most_named) : names;
}

std::string describe_stalled_drain(const ProcessSet& participants, const QuiesceRound& round,
                                   const JobView& job) {
  const ProcessSet silent =
      participants.where([&](ProcessId process) { return !round.has_heard_from(process); });
  if (silent.empty()) {
    return fmt::format("the drain has stalled: {} wait for {} frames that were sent and have not arrived",
                       name_some(participants, job), round.frames_in_flight());
  }
  return fmt::format(
      "the drain has stalled: the job waits for {} to come to rest, where a thread is held up "
      "inside an MPI call or the process is stopped",
      name_some(silent, job));
}

}  // namespace

void Checkpoints::ask(const Asker& asker) {
  requesters_to_join().callers.push_back({asker, job_.region.epoch(), job_.members[asker.process].runs});
}

bool Checkpoints::is_stale(const Caller& caller) const {
  const ProcessId process = caller.asker.process;
  return !job_.members.is_connected(process) || job_.members[process].runs != caller.run ||
         job_.is_stale(process, caller.epoch);
}

void Checkpoints::review() {
  // Dropping stale callers from the end tells whether anybody still waits, without a look at every caller
  // after every event.
  for (std::vector<Caller>* callers : {&present_.callers, &next_.callers}) {
    while (!callers->empty() && is_stale(callers->back())) {
      callers->pop_back();
    }
  }
  if (state_ >= State::draining && state_ <= State::writing && !round_.is_intact()) {
    release();
    state_ = State::idle;
  }
  if (state_ == State::parking && awaited_.empty() && is_disturbed()) {
    // The ranks are let go to read what they were sent, and then park again.
    order(Step::release);
    suspend();
  } else if (state_ == State::parking && awaited_.empty()) {
    state_ = State::writing;
    await_all();
    order(Step::write);
  }
  if (state_ <= State::waiting && present_.empty()) {
    turn_to_next();
  }
  if (state_ == State::idle && !present_.empty()) {
    state_ = State::waiting;
    is_postponed_ = false;
    watched_ = attempt_ = successor(attempt_);
    order(Step::watch);
  }
  if (state_ == State::waiting) {
    try_to_begin();
  }
  // A checkpoint that has just failed may have had another waiting behind it.
  if (state_ == State::idle && !present_.empty()) {
    review();
  }
}

void Checkpoints::try_to_begin() {
  using Obstacle = QuiesceRound::Obstacle;
  // The obstacles that are not named here pass, so the checkpoint waits.
  const Obstacle obstacle = round_.obstacle_to(QuiesceRound::Purpose::checkpoint);
  if (obstacle == Obstacle::job_is_stopping) {
    fail("the job is being stopped", true);
  } else if (const Member* departed = find_departed(job_)) {
    fail(fmt::format("the ranks have begun to exit: {} has ended its MPI program",
                     job_.name(departed->process())),
         true);
  } else if (obstacle == Obstacle::several_programs) {
    fail("its ranks run several MPI programs in turn, and only the first can be saved");
  } else if (obstacle == Obstacle::connected_to_other_job) {
    fail("it is connected to another job, which cannot be saved with it");
  } else if (obstacle == Obstacle::none && !is_postponed_) {
    state_ = State::draining;
    participants_ = job_.members.connected();
    order(Step::drain);
    round_.begin(QuiesceRound::Purpose::checkpoint);
  }
}

void Checkpoints::suspend() {
  state_ = State::parking;
  attempt_ = successor(attempt_);
  await_all();
  order(Step::suspend);
  sent_at_suspension_ = out_.sent_to_ranks();
}

void Checkpoints::on_report(ProcessId process, const Suspension& report) {
  if (report.attempt != attempt_ || (state_ != State::parking && state_ != State::writing)) {
    return;
  }
  if (report.stage >= Suspension::Stage::failed) {
    return fail(fmt::format("{} cannot be saved: {}", job_.name(process), report.reason));
  }
  // When the last rank has parked, `review` orders the write, since it runs after every other step that may
  // send ranks a message.
  awaited_.erase(process);
  if (awaited_.empty() && state_ == State::writing) {
    state_ = State::committing;
    order(Step::commit);
  }
}

void Checkpoints::on(const StorageNews& news) {
  using Kind = StorageNews::Outcome;
  if (news.outcome == Kind::overdue) {
    if (news.attempt == watched_ && state_ >= State::waiting && state_ <= State::parking) {
      fail(news.reason.empty() ? reason_for_delay() : news.reason);
    }
  } else if (news.outcome == Kind::due) {
    is_postponed_ = false;
  } else if (news.attempt != attempt_ || state_ < State::parking || state_ > State::committing) {
    return;
  } else if (news.outcome == Kind::failed) {
    fail(news.reason);
  } else if (news.outcome == Kind::postponed) {
    release();
    state_ = State::waiting;
    is_postponed_ = true;
  } else if (news.outcome == Kind::disturbed && !round_.is_intact()) {
    release();
    state_ = State::idle;
  } else if (news.outcome == Kind::disturbed) {
    order(Step::release);
    suspend();
  } else if (news.outcome == Kind::committed || !holds_job()) {
    on_committed(news.bundles);
  }
}

bool Checkpoints::holds_job() const {
  const auto needs_commit = [](const CheckpointAsked& request) {
    return request.stops || is_for_move(request);
  };
  return !present_.callers.empty() || std::ranges::any_of(present_.requests, needs_commit) ||
         std::ranges::any_of(next_.requests, needs_commit);
}

std::string Checkpoints::reason_for_delay() const {
  if (state_ == State::parking) {
    return fmt::format("the job waits in vain for {} to stop all threads", name_some(awaited_, job_));
  }
  if (state_ == State::draining) {
    return describe_stalled_drain(participants_, round_, job_);
  }
  for (const auto& [process, member] : job_.members.all()) {
    if (!member.connected()) {
      return fmt::format(
          "{} has {}", job_.name(process),
          member.phase == Phase::started ? "not initialized MPI" : "left MPI and is yet to end");
    }
  }
  return job_.region.recovering() ? "the job is still recovering from a failure"
                                  : "a rank is held up inside an MPI call, or is stopped";
}

void Checkpoints::on_committed(const std::vector<ProcessSet>& bundles) {
  // No rank has run since the snapshot, so it also serves the requests from outside that have come since.
  std::vector<CheckpointAsked>& requests = present_.requests;
  std::ranges::copy(std::exchange(next_.requests, {}), std::back_inserter(requests));
  if (std::ranges::any_of(requests, &CheckpointAsked::stops)) {
    out_.emit(CheckpointOver{requests});
    return outcome_.finish_as_saved();
  }
  if (const auto evacuation = std::ranges::find_if(requests, is_for_move); evacuation != requests.end()) {
    if (!is_disturbed() && round_.is_intact()) {
      return out_.notify(SavedForEvacuation{bundles});
    }
    // The moved processes would miss what has happened since, so the evacuation takes another checkpoint.
    next_.requests.push_back(*evacuation);
    requests.erase(evacuation);
  }
  release_and_succeed();
}

void Checkpoints::withdraw_move() {
  std::erase_if(present_.requests, is_for_move);
  std::erase_if(next_.requests, is_for_move);
}

void Checkpoints::release() {
  if (state_ >= State::parking) {
    order(Step::release);
  }
  round_.release();
}

void Checkpoints::release_and_succeed() {
  release();
  answer_success();
}

void Checkpoints::answer_success() {
  if (state_ != State::restoring) {
    out_.emit(CheckpointOver{present_.requests});
  }
  answer_callers(JobSaved{state_ == State::restoring});
  turn_to_next();
}

void Checkpoints::answer_callers(const Reply& reply) {
  for (const Caller& caller : present_.callers) {
    if (!is_stale(caller)) {
      out_.answer(caller.asker, reply);
    }
  }
}

void Checkpoints::fail(const std::string& reason, bool is_too_late) {
  release();
  out_.emit(CheckpointOver{present_.requests, reason, is_too_late});
  answer_callers(Refusal{ErrorClass::other, "the checkpoint has failed: " + reason});
  if (std::ranges::any_of(present_.requests, is_for_move)) {
    out_.notify(NotSavedForEvacuation{reason});
  }
  turn_to_next();
}

void Checkpoints::turn_to_next() {
  state_ = State::idle;
  present_ = std::exchange(next_, {});
}

void Checkpoints::move(const ProcessSet& processes, const SegmentsByHost& segments) {
  state_ = State::moving;
  order(Step::release);
  restore(processes, segments);
}

void Checkpoints::restart(const SegmentsByHost& segments) {
  state_ = State::restoring;
  round_.hold_again();
  restore(job_.members.connected(), segments);
}

void Checkpoints::restore(const ProcessSet& processes, const SegmentsByHost& segments) {
  participants_ = processes;
  await_all();
  std::map<HostId, RestoreProcesses> orders;
  for (const ProcessId process : processes) {
    orders[job_.members[process].host].processes.append(process);
  }
  for (const auto& [host, its_segments] : segments) {
    orders[host].segments = its_segments;
  }
  for (auto& [host, its_order] : orders) {
    resources_.use(host);
    its_order.host = host;
    its_order.is_move = state_ == State::moving;
    out_.emit(std::move(its_order));
  }
  for (const ProcessId process : processes) {
    lifecycle_.start(process);
  }
}

void Checkpoints::on_back(ProcessId process) {
  if (awaited_.erase(process) == 0 || !awaited_.empty()) {
    return;
  }
  order(Step::finish_restart);
  for (const ProcessId participant : participants_) {
    out_.tell(participant, Restored{});
  }
  out_.tell_all(job_.members.placed());
  round_.release();
  answer_success();
}

void Checkpoints::load(const saved::Checkpoints& saved) {
  attempt_ = saved.attempt;
  present_.callers = saved.callers;
  next_.callers = saved.later_callers;
}

}  // namespace ductile::control
