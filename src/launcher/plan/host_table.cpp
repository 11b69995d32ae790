#include "launcher/plan/host_table.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "launcher/options/hosts.hpp"
#include "launcher/slurm/allocation.hpp"
#include "os/this_process.hpp"

namespace ductile::launcher {
namespace {

bool is_own_node(const std::string& name) {
  const char* node = std::getenv("SLURMD_NODENAME");
  return is_this_host(name) || (node != nullptr && name == node);
}

}  // namespace

std::optional<HostId> find_host_entry(const std::string& name, const std::vector<HostEntry>& entries) {
  if (is_own_node(name)) {
    return home_host;
  }
  const auto found = std::ranges::find_if(
      entries, [&](const HostEntry& known) { return control::name_one_host(known.name, name); });
  return found != entries.end() ? std::optional(HostId{static_cast<std::uint32_t>(found - entries.begin())})
                                : std::nullopt;
}

HostId add_host_entry(HostEntry entry, std::vector<HostEntry>& entries) {
  const std::optional<HostId> known = find_host_entry(entry.name, entries);
  if (!known) {
    entries.push_back(std::move(entry));
    return HostId{static_cast<std::uint32_t>(entries.size() - 1)};
  }
  HostEntry& old = entries[number(*known)];
  old.slots = entry.slots ? entry.slots : old.slots;
  if (*known != home_host) {
    old.user = entry.user.empty() ? old.user : entry.user;
    old.port = entry.port.empty() ? old.port : entry.port;
    old.slurm_job = entry.slurm_job;
    old.slurm_processors = entry.slurm_processors;
  }
  return *known;
}

control::Host describe_host(HostId id, const HostEntry& entry, std::uint32_t slots) {
  return {.name = entry.name,
          .slots = slots,
          .state = slots > 0 ? control::Host::State::spare : control::Host::State::gone,
          .is_rented = id != home_host && !entry.slurm_job.empty()};
}

HostTable::HostTable(const Options& options, std::optional<std::uint64_t> per_host)
    : entries_{{.name = os::host_name()}}, is_round_robin_(options.placement.round_robin_hosts) {
  // A program that was started without mpiexec is on this host, whatever nodes its allocation has.
  const std::vector<HostEntry> nodes =
      options.adoption ? std::vector<HostEntry>() : nodes_of_own_allocation();
  std::vector<HostEntry> given = options.placement.hosts.empty() ? nodes : options.placement.hosts;
  if (given.empty()) {
    given = entries_;
  }
  for (HostEntry& entry : given) {
    const auto node = std::ranges::find_if(
        nodes, [&](const HostEntry& rented) { return control::name_one_host(rented.name, entry.name); });
    if (node == nodes.end() && !nodes.empty() && !nodes.front().slurm_job.empty() &&
        !is_own_node(entry.name) && !options.network.prefers_ssh && options.network.starter.empty()) {
      fail(ErrorClass::other,
           "{}: the host {} is not in Slurm's allocation {}; with --launcher ssh it is used all the same",
           entry.origin, entry.name, nodes.front().slurm_job);
    }
    const auto slots = static_cast<std::uint32_t>(
        std::min<std::uint64_t>(per_host.value_or(entry.slots.value_or(1)), max_ranks + 1));
    const HostId id = add_host_entry(node != nodes.end() ? *node : std::move(entry), entries_);
    const auto earlier = per_host || is_round_robin_
                             ? std::ranges::find(blocks_, id, &std::pair<HostId, std::uint32_t>::first)
                             : blocks_.end();
    if (earlier == blocks_.end()) {
      blocks_.emplace_back(id, slots);
    } else if (!per_host) {
      earlier->second = std::min(earlier->second + slots, max_ranks + 1);
    }
  }
  // A host that is later added again without a count gets the slots that it has now.
  const std::vector<control::Host> hosts = describe();
  for (const auto& [host, count] : blocks_) {
    entries_[number(host)].slots = hosts[number(host)].slots;
  }
}

std::vector<control::Host> HostTable::describe() const {
  std::vector<std::uint32_t> slots(entries_.size());
  for (const auto& [host, count] : blocks_) {
    slots[number(host)] = std::min(slots[number(host)] + count, max_ranks);
  }
  std::vector<control::Host> hosts;
  for (HostId id{}; number(id) < entries_.size(); id = successor(id)) {
    hosts.push_back(describe_host(id, entries_[number(id)], slots[number(id)]));
  }
  return hosts;
}

std::uint64_t HostTable::count_slots() const {
  std::uint64_t slots = 0;
  for (const auto& [host, count] : blocks_) {
    slots += count;
  }
  return slots;
}

void HostTable::seat(std::vector<control::Seat>& seats) const {
  std::vector<std::pair<HostId, std::uint32_t>> free;
  for (auto next = seats.begin(); next != seats.end();) {
    std::erase_if(free, [](const auto& block) { return block.second == 0; });
    if (free.empty()) {
      free = blocks_;
    }
    for (auto& [host, left] : free) {
      const auto count = static_cast<std::uint32_t>(
          std::min<std::ptrdiff_t>(is_round_robin_ ? 1 : left, seats.end() - next));
      for (const auto end = next + count; next != end; ++next) {
        next->host = host;
      }
      left -= count;
    }
  }
}

}  // namespace ductile::launcher
