#include "mpi/job/hosts.hpp"

#include <algorithm>

#include "messaging/wait.hpp"
#include "mpi/job/process.hpp"
#include "runtime/process.hpp"

namespace ductile::mpi {
namespace {

std::shared_ptr<const control::Placed> latest_places() {
  return this_process().locations().latest();
}

bool is_of_this_job(ProcessId process) {
  return job_of(process) == job_of(this_process().id());
}

HostId host_of(const control::Placed& places, Address member) {
  return is_of_this_job(member.process) ? places.hosts.host_of(member.process) : home_host;
}

}  // namespace

HostId current_host() {
  return latest_places()->hosts.host_of(this_process().id());
}

bool job_spans_hosts() {
  return latest_places()->hosts.has_several_hosts() || this_process().other_hosts().has_remote_neighbours();
}

bool job_has_always_had_one_host() {
  const auto places = latest_places();
  return !places->hosts.has_several_hosts() && !places->birthplaces.has_several_hosts();
}

bool are_on_one_host(const messaging::Roster& members) {
  const auto places = latest_places();
  for (Rank rank = 1; rank < members.size(); ++rank) {
    if (host_of(*places, members[rank]) != host_of(*places, members[0])) {
      return false;
    }
  }
  return true;
}

Rank first_on_own_host(const messaging::Roster& members, Rank own) {
  const auto places = latest_places();
  Rank first = 0;
  while (host_of(*places, members[first]) != host_of(*places, members[own])) {
    ++first;
  }
  return first;
}

Ref<const collective::TeamHosts> hosts_of(const collective::Team& team) {
  if (team.is_inter()) {
    return nullptr;
  }
  const ProcessSet processes = team.local->processes();
  const ProcessSet ours = processes.within(ProcessSet::whole_job(job_of(this_process().id())));
  std::shared_ptr<const control::Placed> places;
  const auto knows_all = [&] {
    places = latest_places();
    return std::ranges::all_of(ours.runs(), [&](const ProcessSet::Run& run) {
      return places->birthplaces.knows(ProcessId{number(run.first) + run.size - 1});
    });
  };
  if (!knows_all()) {
    messaging::wait_until(*team.endpoint, knows_all);
  }
  if (!places->birthplaces.has_several_hosts() || ours.size() != processes.size()) {
    return nullptr;
  }
  return make_ref<collective::TeamHosts>(team.local, team.rank,
                                         std::shared_ptr<const HostMap>(places, &places->birthplaces));
}

}  // namespace ductile::mpi
