#pragma once

#include <optional>
#include <span>
#include <vector>

#include "control/protocol/job_plan.hpp"
#include "launcher/options/options.hpp"

namespace ductile::launcher {

/// The hosts that a job starts with: those that it is given, else its Slurm allocation's, else this one.
class HostTable {
 public:
  /// `per_host` overrides each host's own count of slots.
  HostTable(const Options& options, std::optional<std::uint64_t> per_host);

  /// Indexed by HostId. The first is this host, whether or not it is among those given.
  const std::vector<HostEntry>& entries() const { return entries_; }
  std::vector<control::Host> describe() const;
  std::uint64_t count_slots(std::optional<std::uint32_t> program = std::nullopt) const;

  /// Gives each rank its host. Ranks fill the slots in the order in which those were given, or go to the
  /// hosts round-robin. If there are more ranks than slots, it starts over. A rank file, or a program's own
  /// hosts, come before that.
  void seat(std::vector<control::Seat>& seats) const;

 private:
  /// Each host and its slots, in the order given. A host may appear more than once.
  using Blocks = std::vector<std::pair<HostId, std::uint32_t>>;

  HostId add_host(HostEntry entry, const std::vector<HostEntry>& nodes, const NetworkOptions& network);
  void add_block(Blocks& blocks, HostId id, std::uint32_t slots, bool is_fixed) const;
  void place_by_rank_file(const Options& options, const std::vector<HostEntry>& nodes);
  void fill(const Blocks& blocks, std::span<control::Seat> seats) const;
  void renumber(std::span<control::Seat> seats) const;

  std::vector<HostEntry> entries_;
  bool has_named_hosts_ = false;
  Blocks blocks_;
  /// By the index of the program. It is empty if all programs share the hosts.
  std::vector<Blocks> blocks_of_programs_;
  std::vector<HostId> hosts_of_ranks_;
  PlacementOptions placement_;
};

/// Returns the host's id in `entries`, where it is added if it is new. A known host keeps its slots, user and
/// port unless `entry` has others.
HostId add_host_entry(HostEntry entry, std::vector<HostEntry>& entries);
std::optional<HostId> find_host_entry(const std::string& name, const std::vector<HostEntry>& entries);
control::Host describe_host(HostId id, const HostEntry& entry, std::uint32_t slots);

}  // namespace ductile::launcher
