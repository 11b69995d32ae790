#include "control/membership/membership.hpp"

#include <algorithm>
#include <utility>

#include "base/checked.hpp"

namespace ductile::control {
namespace {

/// False for a member whose slot is about to be free: it is leaving, has ended, or was spawned and has
/// finalized.
bool is_staying(const Member& member) {
  const bool has_finalized = member.phase == Phase::finalized || member.phase == Phase::detached;
  return member.phase != Phase::ended && !(member.arrival == Arrival::spawned && has_finalized) &&
         !member.is_leaving();
}

}  // namespace

void Membership::add_founders(const std::vector<Seat>& seats) {
  const auto size = narrow<std::uint32_t>(seats.size());
  std::vector<Member> founders;
  for (const ProcessId process : ProcessSet(first_process_of(job_), size)) {
    const Seat& seat = seats[ordinal_of(process)];
    founders.push_back({.who = {process},
                        .role = {.program = seat.program, .rank = ordinal_of(process), .size = size},
                        .host = seat.host});
  }
  add(founders);
}

std::uint32_t Membership::population_of(HostId host) const {
  const auto found = populations_.find(host);
  return found != populations_.end() ? found->second : 0;
}

void Membership::move_to(const std::map<ProcessId, HostId>& hosts) {
  if (hosts.empty()) {
    return;
  }
  for (const auto& [process, host] : hosts) {
    update(process, &Member::host, host);
  }
  forget_places_of_gone();
}

void Membership::forget_places_of_gone() {
  HostId host = members_.begin()->second.host;
  placed_.hosts = {};
  for (const ProcessId process : ProcessSet(first_process_of(job_), arrivals())) {
    host = contains(process) ? (*this)[process].host : host;
    placed_.hosts.append(host);
  }
}

ProcessSet Membership::connected() const {
  ProcessSet processes;
  for (const auto& [process, member] : members_) {
    if (member.connected()) {
      processes.append(process);
    }
  }
  return processes;
}

ProcessSet Membership::live_on(HostId host) const {
  ProcessSet processes;
  for (const auto& [process, member] : members_) {
    if (member.host == host && is_live(member.who)) {
      processes.append(process);
    }
  }
  return processes;
}

bool Membership::is_live(Incarnation who) const {
  return !is_gone(who.process) && (*this)[who.process].who == who &&
         (*this)[who.process].phase != Phase::failed;
}

std::uint32_t Membership::count(Phase phase) const {
  const auto found = counts_.find(phase);
  return found != counts_.end() ? found->second : 0;
}

const Member* Membership::first_in(SetId world, Phase phase) const {
  if (count(phase) == 0) {
    return nullptr;
  }
  const auto found = std::ranges::find_if(members_, [&](const auto& entry) {
    return entry.second.phase == phase && entry.second.world == world;
  });
  return found != members_.end() ? &found->second : nullptr;
}

const Member* Membership::absentee() const {
  if (!earliest_leaver_ || count(Phase::in_use) == 0) {
    return nullptr;
  }
  const Member& leaver = (*this)[*earliest_leaver_];
  return leaver.runs < runs_ ? &leaver : nullptr;
}

std::optional<ProcessSet> Membership::next_ids(std::uint32_t count) const {
  if (count > processes_per_job - arrivals()) {
    return std::nullopt;
  }
  return ProcessSet(ProcessId{number(first_process_of(job_)) + arrivals()}, count);
}

void Membership::add(std::span<Member> newcomers) {
  std::map<HostId, std::uint32_t> local_sizes;
  for (Member& member : newcomers) {
    member.role.local_rank = local_sizes[member.host]++;
  }
  for (Member& member : newcomers) {
    member.role.local_size = local_sizes[member.host];
    members_.emplace(member.process(), member);
    count_in(member);
    placed_.hosts.append(member.host);
    placed_.birthplaces.append(member.host);
  }
}

void Membership::remove(ProcessId process) {
  count_out((*this)[process]);
  members_.erase(process);
  if (earliest_leaver_ == process) {
    earliest_leaver_.reset();
  }
}

void Membership::connect(ProcessId process) {
  runs_ = std::max(runs_, ++members_.at(process).runs);
  set_phase(process, Phase::in_use);
}

void Membership::disconnect(ProcessId process) {
  set_phase(process, (*this)[process].phase == Phase::in_use ? Phase::vanished : Phase::detached);
}

void Membership::end(ProcessId process) {
  set_phase(process, Phase::ended);
  if (!earliest_leaver_ || (*this)[process].runs < (*this)[*earliest_leaver_].runs) {
    earliest_leaver_ = process;
  }
}

void Membership::fail(ProcessId process, bool own_fault) {
  set_phase(process, Phase::failed);
  members_.at(process).crashes += own_fault ? 1 : 0;
  has_crashes_ = has_crashes_ || own_fault;
}

void Membership::replace(Incarnation who) {
  set_phase(who.process, Phase::started);
  update(who.process, &Member::arrival, Arrival::for_region);
  members_.at(who.process).who = who;
  members_.at(who.process).runs = 0;
}

void Membership::reset_crash_counts() {
  if (std::exchange(has_crashes_, false)) {
    for (auto& [process, member] : members_) {
      member.crashes = 0;
    }
  }
}

void Membership::change_standing(ProcessId process, Standing before, Standing after) {
  if (contains(process) && (*this)[process].standing == before) {
    set_standing(process, after);
  }
}

void Membership::count_in(const Member& member) {
  ++counts_[member.phase];
  ++populations_[member.host];
  if (is_staying(member)) {
    ++stayers_[member.host];
  }
}

void Membership::count_out(const Member& member) {
  --counts_[member.phase];
  --populations_[member.host];
  if (is_staying(member) && --stayers_[member.host] == 0) {
    stayers_.erase(member.host);
  }
}

void Membership::note_shared_communicator(const ProcessSet& processes) {
  for (const ProcessId process : processes) {
    change_standing(process, Standing::newcomer, Standing::essential);
  }
}

saved::Membership Membership::save() const {
  saved::Membership saved{.most_runs = runs_, .placed = placed_};
  for (const auto& [process, member] : members_) {
    saved.members.push_back(member);
  }
  return saved;
}

void Membership::load(const saved::Membership& saved) {
  runs_ = saved.most_runs;
  placed_ = saved.placed;
  for (const Member& member : saved.members) {
    members_.emplace(member.process(), member);
    count_in(member);
    has_crashes_ = has_crashes_ || member.crashes > 0;
  }
}

}  // namespace ductile::control
