#include "control/resize/pset_rounds.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace ductile::control {

void PsetRounds::join(const Asker& asker, const JoinRound& request) {
  const std::string& name = request.set;
  sets_.describe(name);
  state_.follows_job = state_.follows_job || name == job_set_name;
  const auto [position, is_new] =
      state_.series.try_emplace({name, request.tag}, Series{state_.next_series_id, name});
  state_.next_series_id += is_new ? 1 : 0;
  add_waiter(position->second, asker);
  review(position);
}

void PsetRounds::add_waiter(Series& series, const Asker& asker) {
  if (series.waiters.contains(asker.process)) {
    fail(ErrorClass::arg, "another thread of this process waits with the same set and tag");
  }
  series.has_one_returned = series.absent.erase(asker.process) > 0 || series.has_one_returned;
  series.finalizing.erase(asker.process);
  const std::uint32_t version = newest(series);
  if (!describe(series, version).members.contains(asker.process)) {
    return dismiss(series, asker);
  }
  if (series.waiters.empty()) {
    series.opened_at = version;
  }
  if (version == series.version && !series.members.contains(asker.process)) {
    series.has_one_come_late = true;
  }
  series.dismissed.erase(asker.process);
  series.waiters[asker.process] = asker.ticket;
}

void PsetRounds::note_gone(ProcessId process) {
  for (auto& [key, series] : state_.series) {
    series.dismissed.erase(process);
    series.finalizing.erase(process);
    if (series.absent.erase(process) > 0 && !job_.failures.all().contains(process)) {
      series.has_one_ended = true;
    }
  }
}

void PsetRounds::note_finalizing(ProcessId process) {
  for (auto& [key, series] : state_.series) {
    if (series.absent.contains(process)) {
      series.finalizing.insert(process);
    }
  }
  review();
}

void PsetRounds::review() {
  for (auto position = state_.series.begin(); position != state_.series.end();) {
    position = review(position);
  }
}

PsetRounds::Table::iterator PsetRounds::review(Table::iterator position) {
  Series& series = position->second;
  advance(series);
  if (series.set == job_set_name) {
    state_.job_version_taken = std::max(state_.job_version_taken, series.version);
  }
  // For a set without versions, one round has no bearing on the next.
  const bool is_over = series.waiters.empty() && !sets_.is_chain(series.set);
  return is_over ? state_.series.erase(position) : std::next(position);
}

void PsetRounds::advance(Series& series) {
  if (series.round != 0 && !series.is_outdated && has_newer_ready(series)) {
    series.is_outdated = true;
    out_.tell_all(Outdated{series.id, series.round}, series.members);
  }
  if (is_awaited_by_all_absent(series)) {
    series.has_one_ended = true;
    series.dismissed.merge(series.absent);
    series.absent.clear();
    series.finalizing.clear();
  }
  if (series.waiters.empty() || !series.absent.empty()) {
    return;
  }
  if (series.has_one_ended && !series.has_one_returned) {
    // The members of the latest communicator have ended instead of calling again, so the program is over.
    return dismiss_left_out(series, newest(series));
  }
  for (std::uint32_t after = newest(series) + 1; after > series.opened_at; --after) {
    if (try_to_close(series, after - 1)) {
      return advance(series);
    }
  }
}

Description PsetRounds::describe(const Series& series, std::uint32_t version) const {
  return version == 0 ? sets_.describe(series.set) : sets_.describe(series.set, version);
}

bool PsetRounds::are_waiting(const Series& series, const ProcessSet& processes) const {
  // Later processes tend to call later, so a search from the end is soon over.
  for (std::uint32_t left = processes.size(); left > 0; --left) {
    const ProcessId process = processes[left - 1];
    if (!series.waiters.contains(process) && !members_.is_gone(process) &&
        !series.dismissed.contains(process)) {
      return false;
    }
  }
  return true;
}

bool PsetRounds::is_awaited_by_all_absent(const Series& series) const {
  if (series.absent.empty() || series.finalizing.size() < series.absent.size()) {
    return false;
  }
  // The world of the first absent member is enough to look at. If none of that world waits in the round, its
  // MPI_Finalize completes, and a later review looks at the next world.
  const ProcessId first = *series.absent.begin();
  const ProcessSet world = members_.contains(first) ? sets_[members_[first].world] : ProcessSet();
  return std::ranges::any_of(world.runs(), [&](const ProcessSet::Run& run) {
    const auto waiter = series.waiters.lower_bound(run.first);
    return waiter != series.waiters.end() && run.contains(waiter->first);
  });
}

bool PsetRounds::has_newer_ready(const Series& series) const {
  for (std::uint32_t version = newest(series); version > series.version; --version) {
    if (are_waiting(series, describe(series, version).members.without(series.members))) {
      return true;
    }
  }
  return series.has_one_come_late;
}

bool PsetRounds::try_to_close(Series& series, std::uint32_t version) {
  Description set = describe(series, version);
  if (!are_waiting(series, set.members)) {
    return false;
  }
  ProcessSet present = set.members.where([&](ProcessId process) { return series.waiters.contains(process); });
  if (present.empty()) {
    return false;
  }
  if (present != set.members) {
    set.members = present;
    set.alias = name_of(sets_.add(present));
  }
  series.round = next_number();
  for (const ProcessId process : present) {
    out_.answer({process, series.waiters.extract(process).mapped()}, Admitted{series.round, series.id, set});
    series.absent.insert(process);
  }
  // Newcomers may make a communicator among themselves before they meet the others, and stay newcomers.
  if (version != 0 || !present.without(sets_[members_[present[0]].world]).empty()) {
    members_.note_shared_communicator(present);
  }
  series.version = version;
  series.members = std::move(present);
  series.has_one_returned = series.has_one_ended = series.has_one_come_late = series.is_outdated = false;
  dismiss_left_out(series, version);
  series.opened_at = newest(series);
  return true;
}

void PsetRounds::dismiss_left_out(Series& series, std::uint32_t version) {
  // The next round opens at the newest version, so only that version can still hold a waiter.
  const ProcessSet wanted =
      version < newest(series) ? describe(series, newest(series)).members : ProcessSet();
  for (auto waiter = series.waiters.begin(); waiter != series.waiters.end();) {
    if (wanted.contains(waiter->first)) {
      ++waiter;
    } else {
      dismiss(series, {waiter->first, waiter->second});
      waiter = series.waiters.erase(waiter);
    }
  }
}

void PsetRounds::dismiss(Series& series, const Asker& asker) {
  series.dismissed.insert(asker.process);
  members_.change_standing(asker.process, Standing::leaver, Standing::released);
  out_.answer(asker, Done{});
}

bool PsetRounds::withdraw(const Askers& askers) {
  bool was_waiting = false;
  for (auto& [key, series] : state_.series) {
    was_waiting |= withdraw_from(series.waiters, askers);
  }
  return was_waiting;
}

void PsetRounds::time_out(const Asker& asker) {
  for (auto& [key, series] : state_.series) {
    if (!is_among(asker, series.waiters)) {
      continue;
    }
    for (const auto& [process, ticket] : std::exchange(series.waiters, {})) {
      out_.refuse({process, ticket}, ErrorClass::timeout,
                  fmt::format("not all members of {} came in time", series.set));
      // The process may go on with its old communicator, so the next round must wait for it again.
      if (series.members.contains(process)) {
        series.absent.insert(process);
      }
    }
  }
}

}  // namespace ductile::control
