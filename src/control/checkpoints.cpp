#include "control/checkpoints.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace ductile::control {
namespace {

using Step = StorageOrder::Step;

bool is_for_move(const CheckpointAsked& wish) {
  return wish.source == CheckpointAsked::Source::evacuation;
}

/// A process that the job cannot do without, and that has left MPI for good.
const Member* find_departed(const JobState& job) {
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

}  // namespace

void Checkpoints::wish(const CheckpointAsked& wish) {
  audience_for_newcomer().wishes.push_back(wish);
}

void Checkpoints::ask(const Asker& asker, const JobState& job) {
  audience_for_newcomer().callers.push_back({asker, job.region.epoch(), job.members[asker.process].runs});
}

void Checkpoints::order(Step step, JobState& job) const {
  job.actions.emplace_back(StorageOrder{step, attempt_});
}

void Checkpoints::await_all() {
  awaited_.clear();
  for (const ProcessId process : participants_) {
    awaited_.insert(process);
  }
}

void Checkpoints::review(const Job& job) {
  // That tells whether anybody still waits, without a look at every caller after every event.
  for (std::vector<Caller>* callers : {&present_.callers, &next_.callers}) {
    while (!callers->empty() && callers->back().is_stale(job.state)) {
      callers->pop_back();
    }
  }
  const auto tells_ranks = [](const Action& action) {
    return std::holds_alternative<Tell>(action) || std::holds_alternative<TellAll>(action) ||
           std::holds_alternative<SignalAll>(action);
  };
  if (state_ >= State::writing && std::ranges::any_of(job.state.actions, tells_ranks)) {
    note_disturbance();
  }
  if (state_ >= State::draining && state_ <= State::writing && is_upset(job)) {
    release(job);
    state_ = State::idle;
  }
  if (state_ <= State::waiting && present_.empty()) {
    turn_to_next();
  }
  if (state_ == State::idle && !present_.empty()) {
    state_ = State::waiting;
    is_postponed_ = false;
    watched_ = attempt_ = successor(attempt_);
    order(Step::watch, job.state);
  }
  if (state_ == State::waiting) {
    try_to_begin(job);
  }
  // What has failed may have had others waiting behind it.
  if (state_ == State::idle && !present_.empty()) {
    review(job);
  }
}

bool Checkpoints::Caller::is_stale(const JobState& job) const {
  const ProcessId process = asker.process;
  return !job.members.is_connected(process) || job.members[process].runs != run ||
         job.is_stale(process, epoch);
}

void Checkpoints::answer_callers(const Reply& reply, JobState& job) const {
  for (const Caller& caller : present_.callers) {
    if (!caller.is_stale(job)) {
      caller.asker.answer(reply, job.actions);
    }
  }
}

bool Checkpoints::is_upset(const Job& job) const {
  const Membership& members = job.state.members;
  return !job.round.under_way() || !members.all_connected() || members.size() != participants_.size() ||
         job.state.outcome.stopping() || !job.state.visitors.empty();
}

void Checkpoints::try_to_begin(const Job& job) {
  const Membership& members = job.state.members;
  if (job.state.outcome.stopping()) {
    fail("the job is being stopped", job, true);
  } else if (const Member* departed = find_departed(job.state)) {
    fail(fmt::format("the ranks have begun to exit: {} has ended its MPI program",
                     job.state.name(departed->process())),
         job, true);
  } else if (members.runs() > 1) {
    fail("its ranks run several MPI programs in turn, and only the first can be saved", job);
  } else if (!job.state.visitors.empty()) {
    fail("it is connected to another job, which cannot be saved with it", job);
  } else if (!is_postponed_ && !job.round.under_way() && members.all_connected() &&
             !job.state.region.recovering()) {
    state_ = State::draining;
    participants_ = members.connected();
    order(Step::drain, job.state);
    job.round.begin(participants_, job.state.actions);
  }
}

void Checkpoints::on_drained(const Job& job) {
  job.round.hold();
  suspend(job.state);
}

void Checkpoints::suspend(JobState& job) {
  state_ = State::parking;
  attempt_ = successor(attempt_);
  await_all();
  order(Step::suspend, job);
}

void Checkpoints::on_report(ProcessId process, const Suspension& report, const Job& job) {
  if (report.attempt != attempt_ || (state_ != State::parking && state_ != State::writing)) {
    return;
  }
  if (report.stage >= Suspension::Stage::failed) {
    return fail(fmt::format("{} cannot be saved: {}", job.state.name(process), report.reason), job);
  }
  awaited_.erase(process);
  if (awaited_.empty() && state_ == State::parking) {
    state_ = State::writing;
    is_disturbed_ = false;
    await_all();
    order(Step::write, job.state);
  } else if (awaited_.empty()) {
    state_ = State::committing;
    order(Step::commit, job.state);
  }
}

void Checkpoints::on_news(const StorageNews& news, const Job& job) {
  using Outcome = StorageNews::Outcome;
  if (news.outcome == Outcome::overdue) {
    if (news.attempt == watched_ && state_ >= State::waiting && state_ <= State::parking) {
      fail(news.reason.empty() ? reason_for_delay(job) : news.reason, job);
    }
  } else if (news.outcome == Outcome::due) {
    is_postponed_ = false;
  } else if (news.attempt != attempt_ || state_ < State::parking || state_ > State::committing) {
    return;
  } else if (news.outcome == Outcome::failed) {
    fail(news.reason, job);
  } else if (news.outcome == Outcome::postponed) {
    release(job);
    state_ = State::waiting;
    is_postponed_ = true;
  } else if (news.outcome == Outcome::disturbed && is_upset(job)) {
    release(job);
    state_ = State::idle;
  } else if (news.outcome == Outcome::disturbed) {
    order(Step::release, job.state);
    suspend(job.state);
  } else {
    succeed(job);
  }
}

void Checkpoints::release(const Job& job) {
  if (state_ >= State::parking) {
    order(Step::release, job.state);
  }
  if (job.round.is_held()) {
    job.round.attach(job.state.attachments.renew(Medium::shared_memory, job.state.actions),
                     job.state.actions);
  } else if (state_ == State::draining && job.round.under_way()) {
    job.round.resume(job.state.actions);
  }
}

void Checkpoints::succeed(const Job& job) {
  const auto stops = [](const CheckpointAsked& wish) { return wish.stops; };
  // Nothing has run since the snapshot, so it serves those who have come since.
  const bool is_last =
      std::ranges::any_of(present_.wishes, stops) || std::ranges::any_of(next_.wishes, stops);
  for (const CheckpointAsked& wish : std::exchange(next_.wishes, {})) {
    present_.wishes.push_back(wish);
  }
  if (is_last) {
    job.state.actions.emplace_back(CheckpointOver{present_.wishes});
    return job.state.outcome.suspend(job.state.actions);
  }
  const auto evacuation = std::ranges::find_if(present_.wishes, is_for_move);
  if (evacuation != present_.wishes.end() && !is_disturbed_ && !is_upset(job)) {
    due_move_ = HostId{static_cast<std::uint32_t>(evacuation->client)};
    return;
  }
  if (evacuation != present_.wishes.end()) {
    next_.wishes.push_back(*evacuation);
    present_.wishes.erase(evacuation);
  }
  release(job);
  answer_all(job);
}

void Checkpoints::skip_move(const Job& job) {
  release(job);
  answer_all(job);
}

void Checkpoints::withdraw_move() {
  std::erase_if(present_.wishes, is_for_move);
  std::erase_if(next_.wishes, is_for_move);
}

void Checkpoints::answer_all(const Job& job) {
  if (state_ != State::restoring) {
    job.state.actions.emplace_back(CheckpointOver{present_.wishes});
  }
  answer_callers(JobSaved{state_ == State::restoring}, job.state);
  turn_to_next();
}

void Checkpoints::fail(const std::string& reason, const Job& job, bool is_too_late) {
  release(job);
  job.state.actions.emplace_back(CheckpointOver{present_.wishes, reason, is_too_late});
  answer_callers(Refusal{ErrorClass::other, "the checkpoint has failed: " + reason}, job.state);
  if (std::ranges::any_of(present_.wishes, is_for_move)) {
    move_failure_ = reason;
  }
  turn_to_next();
}

void Checkpoints::turn_to_next() {
  state_ = State::idle;
  present_ = std::exchange(next_, {});
}

void Checkpoints::restore(const ProcessSet& processes,
                          const std::map<HostId, std::vector<SegmentId>>& segments, bool is_move,
                          JobState& job) {
  state_ = is_move ? State::moving : State::restoring;
  if (is_move) {
    order(Step::release, job);
  } else {
    present_.wishes.clear();
    next_.wishes.clear();
  }
  participants_ = processes;
  await_all();
  std::map<HostId, Revive> orders;
  for (const ProcessId process : processes) {
    orders[job.members[process].host].processes.append(process);
  }
  for (const auto& [host, its_segments] : segments) {
    orders[host].segments = its_segments;
  }
  for (auto& [host, revival] : orders) {
    job.use_host(host);
    job.actions.emplace_back(
        Revive{host, std::move(revival.processes), std::move(revival.segments), is_move});
  }
  for (const ProcessId process : processes) {
    job.start(process);
  }
}

void Checkpoints::on_back(ProcessId process, const Job& job) {
  if (awaited_.erase(process) == 0 || !awaited_.empty()) {
    return;
  }
  order(Step::finish_restart, job.state);
  for (const ProcessId participant : participants_) {
    job.state.actions.emplace_back(Tell{participant, Restored{}});
  }
  job.state.actions.emplace_back(TellAll{job.state.members.placed()});
  job.round.attach(job.state.attachments.renew(Medium::shared_memory, job.state.actions), job.state.actions);
  answer_all(job);
}

}  // namespace ductile::control
