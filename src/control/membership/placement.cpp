#include "control/membership/placement.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace ductile::control {

Placer::Placer(const std::vector<Host>& hosts, bool is_home_only)
    : slots_(hosts.size()), loads_(hosts.size()) {
  for (HostId host{}; number(host) < hosts.size(); host = successor(host)) {
    if (hosts[number(host)].is_usable() && (!is_home_only || host == home_host)) {
      usable_.push_back(host);
      slots_[number(host)] = hosts[number(host)].slots;
    }
  }
}

Placer::Placer(const JobView& job) : Placer(job.plan().hosts, job.must_stay_home()) {
  for (const auto& [host, count] : job.members.stayers()) {
    occupy(host, count);
  }
}

Placer Placer::for_restart(const JobView& job) {
  Placer placer(job.plan().hosts);
  const std::uint64_t total = std::accumulate(placer.slots_.begin(), placer.slots_.end(), std::uint64_t{0});
  for (const HostId host : placer.usable_) {
    std::uint64_t& slots = placer.slots_[number(host)];
    slots = std::max(slots, slots * job.members.size() / total);
  }
  return placer;
}

double Placer::crowding(HostId host, std::uint32_t count) const {
  return has_room(host, count)
             ? 0.0
             : static_cast<double>(loads_[number(host)] + count) / static_cast<double>(slots_[number(host)]);
}

std::optional<HostId> Placer::take(std::optional<HostId> preferred, std::uint32_t count) {
  if (usable_.empty()) {
    return std::nullopt;
  }
  const HostId host = preferred && has_room(*preferred, count)
                          ? *preferred
                          : std::ranges::min(usable_, {}, [&](HostId one) { return crowding(one, count); });
  occupy(host, count);
  return host;
}

std::vector<HostId> Placer::take_many(std::uint32_t count, std::span<const HostId> hosts, HostId preferred) {
  std::vector<HostId> choices;
  std::ranges::copy_if(hosts, std::back_inserter(choices), [this](HostId host) {
    return number(host) < slots_.size() && slots_[number(host)] > 0;
  });
  std::vector<HostId> seats;
  if (choices.empty()) {
    for (; seats.size() < count && has_room(preferred, 1); ++loads_[number(preferred)]) {
      seats.push_back(preferred);
    }
    choices = usable_;
  }
  std::set<std::pair<double, std::size_t>> by_crowding;
  for (std::size_t index = 0; index < choices.size(); ++index) {
    by_crowding.emplace(crowding(choices[index], 1), index);
  }
  std::vector<std::uint32_t> shares(choices.size());
  for (std::size_t left = choices.empty() ? 0 : count - seats.size(); left > 0; --left) {
    const std::size_t index = by_crowding.extract(by_crowding.begin()).value().second;
    ++shares[index];
    ++loads_[number(choices[index])];
    by_crowding.emplace(crowding(choices[index], 1), index);
  }
  // Each host's share is one block, which keeps neighbouring ranks together and the HostMap short.
  for (std::size_t index = 0; index < choices.size(); ++index) {
    seats.insert(seats.end(), shares[index], choices[index]);
  }
  seats.resize(count, preferred);
  return seats;
}

std::optional<HostId> Placer::take_instead_of(HostId old, std::uint32_t count) {
  const auto first_empty = [this]() -> std::optional<HostId> {
    const auto empty = std::ranges::find(usable_, 0U, [this](HostId host) { return loads_[number(host)]; });
    return empty != usable_.end() ? std::optional(*empty) : std::nullopt;
  };
  const auto known = successors_.find(old);
  const std::optional<HostId> host = take(known != successors_.end() ? known->second : first_empty(), count);
  if (host) {
    successors_[old] = *host;
  }
  return host;
}

JobPlan reseat(JobPlan plan) {
  Placer placer(plan.hosts);
  for (const Seat& seat : plan.seats) {
    placer.occupy(seat.host, 1);
  }
  for (Seat& seat : plan.seats) {
    seat.host =
        plan.hosts.at(number(seat.host)).is_usable() ? seat.host : placer.take_instead_of(seat.host).value();
  }
  return plan;
}

std::optional<HostId> host_for_copy(const std::vector<HostId>& holders, const JobView& job) {
  const auto will_do = [&](HostId host) {
    return job.host(host).is_usable() && !job.is_leaving(host) && std::ranges::count(holders, host) == 0;
  };
  // When the last hosts leave, their data is dealt out over the others, and does not all go to the first.
  const std::map<HostId, std::uint32_t>& busy = job.members.stayers();
  auto next = busy.empty()
                  ? busy.end()
                  : busy.upper_bound(HostId{number(holders.front()) % (number(busy.rbegin()->first) + 1)});
  for (std::size_t left = busy.size(); left > 0; --left, ++next) {
    next = next != busy.end() ? next : busy.begin();
    if (will_do(next->first)) {
      return next->first;
    }
  }
  std::optional<HostId> last_resort;
  const auto hosts = static_cast<std::uint32_t>(job.plan().hosts.size());
  for (std::uint32_t step = 1; step <= hosts; ++step) {
    const HostId host{(number(holders.front()) + step) % hosts};
    if (will_do(host)) {
      return host;
    }
    if (job.host(host).state == Host::State::emptied && !job.host(host).is_rented) {
      last_resort = host;
    }
  }
  return last_resort;
}

std::optional<HostId> find_host(std::string_view name, HostId own, const JobPlan& plan) {
  if (name == "localhost" || name == "127.0.0.1") {
    return own;
  }
  for (HostId host{}; number(host) < plan.hosts.size(); host = successor(host)) {
    if (plan.hosts[number(host)].is_usable() && name_one_host(plan.hosts[number(host)].name, name)) {
      return host;
    }
  }
  return std::nullopt;
}

std::vector<ProcessSet> group_for_move(const ProcessSet& processes, const std::vector<ProcessSet>& bundles,
                                       const Membership& members) {
  std::vector<ProcessSet> groups;
  std::set<ProcessId> bundled;
  for (const ProcessSet& bundle : bundles) {
    if (const ProcessSet group = bundle.within(processes); !group.empty()) {
      groups.push_back(group);
      bundled.merge(group.as_set());
    }
  }
  for (const ProcessId process : processes) {
    if (!bundled.contains(process)) {
      groups.push_back(ProcessSet::only(process));
    }
  }
  std::ranges::sort(groups, {},
                    [&](const ProcessSet& group) { return std::pair(members[group[0]].host, group[0]); });
  return groups;
}

}  // namespace ductile::control
