#include "control/rounds.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace ductile::control {

void note_shared_communicator(const ProcessSet& processes, JobState& job) {
  for (const ProcessId process : processes) {
    job.members.promote(process, Standing::newcomer, Standing::essential);
  }
}

void Series::join(const Asker& asker, JobState& job) {
  if (waiters_.contains(asker.process)) {
    fail(ErrorClass::arg, "another thread of this process waits with the same set and tag");
  }
  has_one_returned_ = absent_.erase(asker.process) > 0 || has_one_returned_;
  finalizing_.erase(asker.process);
  if (!describe(newest(job), job).members.contains(asker.process)) {
    return dismiss(asker, job);
  }
  if (waiters_.empty()) {
    opened_at_ = newest(job);
  }
  has_one_come_late_ = has_one_come_late_ || (newest(job) == version_ && !members_.contains(asker.process));
  dismissed_.erase(asker.process);
  waiters_[asker.process] = asker.ticket;
}

void Series::excuse(ProcessId process, const JobState& job) {
  dismissed_.erase(process);
  finalizing_.erase(process);
  if (absent_.erase(process) > 0 && !job.failed.contains(process)) {
    has_one_ended_ = true;
  }
}

void Series::note_finalizing(ProcessId process) {
  if (absent_.contains(process)) {
    finalizing_.insert(process);
  }
}

bool Series::is_awaited_by_all_absent(const JobState& job) const {
  if (absent_.empty() || finalizing_.size() < absent_.size()) {
    return false;
  }
  // If that world waits for nobody here it ends, and the next is looked at.
  const ProcessId first = *absent_.begin();
  const ProcessSet world = job.members.contains(first) ? job.sets[job.members[first].world] : ProcessSet();
  return std::ranges::any_of(world.runs(), [&](const ProcessSet::Run& run) {
    const auto waiter = waiters_.lower_bound(run.first);
    return waiter != waiters_.end() && run.contains(waiter->first);
  });
}

void Series::review(std::uint64_t& rounds, JobState& job) {
  if (round_ != 0 && !is_outdated_ && has_newer_ready(job)) {
    is_outdated_ = true;
    job.actions.emplace_back(TellAll{Outdated{id_, round_}, members_});
  }
  if (is_awaited_by_all_absent(job)) {
    has_one_ended_ = true;
    dismissed_.merge(absent_);
    absent_.clear();
    finalizing_.clear();
  }
  if (waiters_.empty() || !absent_.empty()) {
    return;
  }
  if (has_one_ended_ && !has_one_returned_) {
    // The job is over.
    return dismiss_left_out(newest(job), job);
  }
  for (std::uint32_t after = newest(job) + 1; after > opened_at_; --after) {
    if (try_to_close(after - 1, rounds, job)) {
      return review(rounds, job);
    }
  }
}

void Series::time_out(const Asker& asker, Actions& actions) {
  if (const auto waiter = waiters_.find(asker.process);
      waiter == waiters_.end() || waiter->second != asker.ticket) {
    return;
  }
  for (const auto& [process, ticket] : std::exchange(waiters_, {})) {
    Asker{process, ticket}.refuse(ErrorClass::timeout,
                                  fmt::format("not all members of {} came in time", set_), actions);
    // It may go on with its old communicator, so the next round must wait for it again.
    if (members_.contains(process)) {
      absent_.insert(process);
    }
  }
}

Description Series::describe(std::uint32_t version, JobState& job) const {
  return version == 0 ? job.sets.describe(set_) : job.sets.describe(set_, version);
}

bool Series::is_available(ProcessId process, const JobState& job) const {
  return !job.members.is_gone(process) && !dismissed_.contains(process);
}

bool Series::are_waiting(const ProcessSet& processes, const JobState& job) const {
  // Later processes tend to come later, so a search from the end is soon over.
  for (std::uint32_t left = processes.size(); left > 0; --left) {
    if (!waiters_.contains(processes[left - 1]) && is_available(processes[left - 1], job)) {
      return false;
    }
  }
  return true;
}

bool Series::has_newer_ready(JobState& job) const {
  for (std::uint32_t version = newest(job); version > version_; --version) {
    if (are_waiting(describe(version, job).members.without(members_), job)) {
      return true;
    }
  }
  return has_one_come_late_;
}

bool Series::try_to_close(std::uint32_t version, std::uint64_t& rounds, JobState& job) {
  Description set = describe(version, job);
  if (!are_waiting(set.members, job)) {
    return false;
  }
  ProcessSet present;
  for (const ProcessId process : set.members) {
    if (waiters_.contains(process)) {
      present.append(process);
    }
  }
  if (present.empty()) {
    return false;
  }
  if (present != set.members) {
    set.members = present;
    set.alias = name_of(job.sets.add(present));
  }
  round_ = ++rounds;
  for (const ProcessId process : present) {
    Asker{process, waiters_.extract(process).mapped()}.answer(Admitted{round_, id_, set}, job.actions);
    absent_.insert(process);
  }
  // Newcomers may make a communicator of their own before they meet the others.
  if (version != 0 || !present.without(job.sets[job.members[*present.begin()].world]).empty()) {
    note_shared_communicator(present, job);
  }
  version_ = version;
  members_ = std::move(present);
  has_one_returned_ = has_one_ended_ = has_one_come_late_ = is_outdated_ = false;
  dismiss_left_out(version, job);
  opened_at_ = newest(job);
  return true;
}

void Series::dismiss_left_out(std::uint32_t version, JobState& job) {
  // The next round opens at the newest version, so only that can still hold them.
  const ProcessSet wanted = version < newest(job) ? describe(newest(job), job).members : ProcessSet();
  for (auto waiter = waiters_.begin(); waiter != waiters_.end();) {
    if (wanted.contains(waiter->first)) {
      ++waiter;
    } else {
      dismiss({waiter->first, waiter->second}, job);
      waiter = waiters_.erase(waiter);
    }
  }
}

void Series::dismiss(const Asker& asker, JobState& job) {
  dismissed_.insert(asker.process);
  job.members.promote(asker.process, Standing::leaver, Standing::released);
  asker.answer(Done{}, job.actions);
}

void Rounds::join(const Asker& asker, const JoinRound& request, JobState& job) {
  const std::string& name = request.set;
  job.sets.describe(name);
  follows_job_ = follows_job_ || name == job_set_name;
  const auto [series, is_new] = series_.try_emplace({name, request.tag}, next_id_, name);
  next_id_ += is_new ? 1 : 0;
  series->second.join(asker, job);
  review(series, job);
}

void Rounds::excuse(ProcessId process, const JobState& job) {
  for (auto& [key, series] : series_) {
    series.excuse(process, job);
  }
}

void Rounds::note_finalizing(ProcessId process, JobState& job) {
  for (auto& [key, series] : series_) {
    series.note_finalizing(process);
  }
  review(job);
}

void Rounds::review(JobState& job) {
  for (auto series = series_.begin(); series != series_.end();) {
    series = review(series, job);
  }
}

Rounds::Table::iterator Rounds::review(Table::iterator series, JobState& job) {
  series->second.review(rounds_, job);
  if (series->first.first == job_set_name) {
    job_version_taken_ = std::max(job_version_taken_, series->second.version());
  }
  // Without versions, one round has no bearing on the next.
  const bool is_spent = series->second.is_idle() && !job.sets.is_chain(series->first.first);
  return is_spent ? series_.erase(series) : std::next(series);
}

std::vector<Asker> Rounds::withdraw(const Askers& askers) {
  std::vector<Asker> withdrawn;
  for (auto& [key, series] : series_) {
    std::ranges::copy(series.withdraw(askers), std::back_inserter(withdrawn));
  }
  return withdrawn;
}

void Rounds::time_out(const Asker& asker, Actions& actions) {
  for (auto& [key, series] : series_) {
    series.time_out(asker, actions);
  }
}

}  // namespace ductile::control
