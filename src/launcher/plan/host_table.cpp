#include "launcher/plan/host_table.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/error.hpp"
#include "launcher/common/command_error.hpp"
#include "launcher/common/text.hpp"
#include "launcher/options/hosts.hpp"
#include "launcher/plan/other_schedulers.hpp"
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

HostId HostTable::add_host(HostEntry entry, const std::vector<HostEntry>& nodes,
                           const NetworkOptions& network) {
  const auto node = std::ranges::find_if(
      nodes, [&](const HostEntry& rented) { return control::name_one_host(rented.name, entry.name); });
  if (node == nodes.end() && !nodes.empty() && !nodes.front().slurm_job.empty() && !is_own_node(entry.name) &&
      !network.prefers_ssh && network.starter.empty()) {
    fail(ErrorClass::other,
         "{}: the host {} is not in Slurm's allocation {}; with --launcher ssh it is used all the same",
         entry.origin, entry.name, nodes.front().slurm_job);
  }
  return add_host_entry(node != nodes.end() ? *node : std::move(entry), entries_);
}

/// With `is_fixed`, a host that is named again gets no more slots.
void HostTable::add_block(Blocks& blocks, HostId id, std::uint32_t slots, bool is_fixed) const {
  if (id == home_host && placement_.avoids_own_host) {
    return;
  }
  const auto earlier = is_fixed || placement_.round_robin_hosts
                           ? std::ranges::find(blocks, id, &Blocks::value_type::first)
                           : blocks.end();
  if (earlier == blocks.end()) {
    blocks.emplace_back(id, slots);
  } else if (!is_fixed) {
    earlier->second = std::min(earlier->second + slots, max_ranks + 1);
  }
}

/// The hosts that are given stay as spares, and are what "+n0" and its like refer to.
void HostTable::place_by_rank_file(const Options& options, const std::vector<HostEntry>& nodes) {
  Blocks distinct;
  for (const auto& [host, slots] : blocks_) {
    add_block(distinct, host, slots, true);
  }
  blocks_ = has_named_hosts_ ? blocks_ : Blocks();
  const Blocks given = blocks_;
  for (const RankPlace& place : placement_.rank_file) {
    const auto index = place.host.starts_with("+n") ? to_number(place.host.substr(2)) : std::nullopt;
    if (index && *index >= distinct.size()) {
      fail_usage("{}: there is no host {}, since the job has {}", place.origin, place.host, distinct.size());
    }
    const HostId id =
        index ? distinct[*index].first
              : add_host(parse_host_list(place.origin, place.host).front(), nodes, options.network);
    hosts_of_ranks_.push_back(id);
    if (std::ranges::count(given, id, &Blocks::value_type::first) == 0) {
      blocks_.emplace_back(id, 1);
    }
  }
}

HostTable::HostTable(const Options& options, std::optional<std::uint64_t> per_host)
    : entries_{{.name = os::host_name()}}, placement_(options.placement) {
  // A program that was started without mpiexec is on this host, whatever nodes its allocation has.
  const bool uses_allocation = !options.adoption && !placement_.ignores_allocation;
  const std::vector<HostEntry> nodes = uses_allocation ? nodes_of_own_allocation() : std::vector<HostEntry>();
  std::vector<HostEntry> named = placement_.hosts.empty() ? nodes : placement_.hosts;
  if (named.empty() && uses_allocation) {
    named = hosts_of_other_scheduler();
  }
  has_named_hosts_ = !named.empty();
  Blocks given;
  for (HostEntry& entry : std::vector(has_named_hosts_ ? named : entries_)) {
    const std::uint64_t slots = per_host.value_or(placement_.is_sequential ? 1 : entry.slots.value_or(1));
    given.emplace_back(add_host(std::move(entry), nodes, options.network),
                       std::min<std::uint64_t>(slots, max_ranks + 1));
    add_block(blocks_, given.back().first, given.back().second, per_host.has_value());
  }
  for (const Program& program : options.programs) {
    Blocks& own = blocks_of_programs_.emplace_back();
    for (const std::size_t index : program.hosts) {
      add_block(own, given[index].first, given[index].second, per_host.has_value());
    }
  }
  if (std::ranges::count(blocks_of_programs_, blocks_of_programs_.front()) ==
      std::ssize(blocks_of_programs_)) {
    blocks_of_programs_.clear();
  }
  if (!placement_.rank_file.empty()) {
    place_by_rank_file(options, nodes);
  }
  if (blocks_.empty()) {
    fail_usage("--nolocal leaves the job no host; name others with -H or -f");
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

std::uint64_t HostTable::count_slots(std::optional<std::uint32_t> program) const {
  if (!hosts_of_ranks_.empty()) {
    return hosts_of_ranks_.size();
  }
  const bool has_own =
      program && *program < blocks_of_programs_.size() && !blocks_of_programs_[*program].empty();
  std::uint64_t slots = 0;
  for (const auto& [host, count] : has_own ? blocks_of_programs_[*program] : blocks_) {
    slots += count;
  }
  return slots;
}

void HostTable::seat(std::vector<control::Seat>& seats) const {
  if (placement_.forbids_more_ranks_than_slots && has_named_hosts_ && seats.size() > count_slots()) {
    fail_usage("the job has {} ranks, its hosts have {} slots, and oversubscribing is forbidden",
               seats.size(), count_slots());
  }
  if (!hosts_of_ranks_.empty()) {
    if (seats.size() > hosts_of_ranks_.size()) {
      fail_usage("the job has {} ranks, and the rank file places only {}", seats.size(),
                 hosts_of_ranks_.size());
    }
    for (std::size_t rank = 0; rank < seats.size(); ++rank) {
      seats[rank].host = hosts_of_ranks_[rank];
    }
    return;
  }
  fill(blocks_, seats);
  renumber(seats);
  for (std::uint32_t program = 0; program < blocks_of_programs_.size(); ++program) {
    if (const Blocks& own = blocks_of_programs_[program]; !own.empty()) {
      const std::span own_seats(std::ranges::lower_bound(seats, program, {}, &control::Seat::program),
                                std::ranges::upper_bound(seats, program, {}, &control::Seat::program));
      fill(own, own_seats);
      renumber(own_seats);
    }
  }
}

/// Carries out --rank-by between the hosts. Each keeps its number of ranks.
void HostTable::renumber(std::span<control::Seat> seats) const {
  const bool is_in_turn = placement_.ranked_by == Level::host;
  if (!is_in_turn && !placement_.ranks_fill_hosts) {
    return;
  }
  // For each host: its place among the hosts, and how many ranks it has had so far.
  std::map<HostId, std::pair<std::size_t, std::size_t>> seen;
  std::map<std::pair<std::size_t, std::size_t>, HostId> in_order;
  for (const control::Seat& seat : seats) {
    auto& [place, turn] = seen.try_emplace(seat.host, seen.size(), 0).first->second;
    in_order[is_in_turn ? std::pair(turn, place) : std::pair(place, turn)] = seat.host;
    ++turn;
  }
  for (auto seat = seats.begin(); const auto& [key, host] : in_order) {
    (seat++)->host = host;
  }
}

void HostTable::fill(const Blocks& blocks, std::span<control::Seat> seats) const {
  Blocks free;
  for (auto next = seats.begin(); next != seats.end();) {
    std::erase_if(free, [](const auto& block) { return block.second == 0; });
    if (free.empty()) {
      free = blocks;
    }
    for (auto& [host, left] : free) {
      const auto count = static_cast<std::uint32_t>(
          std::min<std::ptrdiff_t>(placement_.round_robin_hosts ? 1 : left, seats.end() - next));
      for (const auto end = next + count; next != end; ++next) {
        next->host = host;
      }
      left -= count;
    }
  }
}

}  // namespace ductile::launcher
