#include "control/membership/process_lifecycle.hpp"

#include <algorithm>

#include "control/membership/placement.hpp"

namespace ductile::control {

std::string ProcessLifecycle::obstacle_to_growth(std::uint64_t added, std::uint32_t removed,
                                                 const std::string& host) const {
  if (added == 0) {
    return {};
  }
  const std::optional<HostId> named = find_host(host, home_host, job_.plan());
  if (!host.empty() && !named) {
    return fmt::format("the host '{}' is not one of the job's", host);
  }
  if (job_.must_stay_home() && named.value_or(home_host) != home_host) {
    return "a job that is wholly on the host of its mpiexec must stay there while it is connected to another";
  }
  std::uint64_t staying = 0;
  for (const auto& [id, count] : members_.stayers()) {
    staying += count;
  }
  const std::uint64_t limit = job_.limits().processes.value_or(max_processes);
  if (staying + added > limit + removed) {
    return fmt::format("the job may have at most {} processes{}", limit,
                       job_.limits().processes ? " (--max-procs)" : "");
  }
  if (!members_.next_ids(static_cast<std::uint32_t>(added))) {
    return fmt::format("a job can start at most {} processes in its life", processes_per_job);
  }
  return {};
}

std::vector<HostId> ProcessLifecycle::hosts_named(const std::string& name, const Member& requester) const {
  const std::optional<HostId> host = find_host(name, requester.host, job_.plan());
  return host ? std::vector{*host} : std::vector<HostId>();
}

void ProcessLifecycle::launch(SetId world, Arrival arrival, const Member& requester,
                              const std::vector<LaunchPart>& parts) {
  const ProcessSet processes = sets_[world];
  Placer placer(job_);
  std::vector<Member> newcomers;
  for (const LaunchPart& part : parts) {
    for (const HostId host : placer.take_many(part.count, part.hosts, requester.host)) {
      const auto rank = static_cast<std::uint32_t>(newcomers.size());
      newcomers.push_back(
          {.who = {processes[rank], job_.region.epoch()},
           .role = {requester.role.program, part.command ? part.command : requester.role.command, rank,
                    processes.size()},
           .host = host,
           .world = world,
           .arrival = arrival,
           .standing = Standing::newcomer,
           .runs = std::max(requester.runs, 1U) - 1});
    }
  }
  members_.add(newcomers);
  out_.tell_all(members_.placed());
  for (const Member& newcomer : newcomers) {
    start(newcomer.process());
  }
}

void ProcessLifecycle::start(ProcessId process) {
  const Member& member = members_[process];
  resources_.use(member.host);
  out_.emit(Start{member.who, member.role, member.host});
}

void ProcessLifecycle::expel(ProcessId process) {
  const Member& member = members_[process];
  out_.emit(Discard{member.who});
  out_.notify(ProcessGone{process, member.connected()});
  if (member.is_leaving()) {
    out_.notify(HostVacated{member.host});
  }
  const bool was_out_of_reach = member.host != home_host && !job_.host(member.host).has_answered();
  members_.remove(process);
  sets_.remove_from_job(process);
  if (was_out_of_reach && members_.size() > 0 && !job_.is_spread()) {
    // Ranks that still took the job for spread would wait for a network that never comes.
    members_.forget_places_of_gone();
    out_.tell_all(members_.placed());
  }
}

void ProcessLifecycle::expel_for_resize(ProcessId process) {
  out_.notify(HostVacated{members_[process].host});
  expel(process);
}

void ProcessLifecycle::retire(ProcessId process) {
  const Member& member = members_[process];
  if (member.is_leaving()) {
    out_.notify(HostVacated{member.host});
  }
  if (job_.is_in_region_world(process) && member.standing == Standing::essential) {
    members_.end(process);
  } else {
    members_.remove(process);
    out_.notify(RingsAbandoned{1});
  }
  sets_.remove_from_job(process);
  out_.notify(ProcessGone{process});
}

void ProcessLifecycle::announce_resize(const ProcessSet& before, const ProcessSet& after, const char* cause) {
  out_.record("resize", {{"from", std::int64_t{before.size()}},
                         {"to", std::int64_t{after.size()}},
                         {"cause", cause},
                         {"added", as_ordinals(after.without(before))},
                         {"removed", as_ordinals(before.without(after))}});
  if (before.size() != after.size()) {
    out_.tell_all(Resized{before.size(), after.size()});
  }
}

}  // namespace ductile::control
