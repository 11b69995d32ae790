#pragma once

// Where processes and copies of the store go.

#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "control/membership/job_view.hpp"

namespace ductile::control {

/// Chooses hosts for processes that start or move. Slots guide the choice and are no limit: when all are
/// taken, the hosts fill evenly.
class Placer {
 public:
  /// Starts with all slots free.
  explicit Placer(const std::vector<Host>& hosts, bool is_home_only = false);
  /// Starts with the slots that the job's processes hold.
  explicit Placer(const JobView& job);
  /// For placing all of the job's processes anew. If they are more than the slots, each host's slots count
  /// for more in proportion, so that neighbouring ranks stay together.
  static Placer for_restart(const JobView& job);

  void occupy(HostId host, std::uint32_t count) { loads_[number(host)] += count; }
  /// Takes slots on `preferred` if that has room, and else on the least crowded host. Returns nothing if the
  /// job has no host left.
  std::optional<HostId> take(std::optional<HostId> preferred, std::uint32_t count = 1);
  /// Takes a slot for each of `count` new processes: on these hosts as long as any can be used, and else like
  /// `take`. If the job has no host left they are all on `preferred`.
  std::vector<HostId> take_many(std::uint32_t count, std::span<const HostId> hosts, HostId preferred);
  /// For processes that leave a host. They go to an empty host if there is one, and so stay together.
  std::optional<HostId> take_instead_of(HostId old, std::uint32_t count = 1);

  bool has_room(HostId host, std::uint32_t count) const {
    return loads_[number(host)] + count <= slots_[number(host)];
  }

 private:
  /// The load for each slot with `count` more processes, or 0 while the host has room for them.
  double crowding(HostId host, std::uint32_t count) const;

  std::vector<HostId> usable_;
  /// By host. A host that cannot be used has no slots.
  std::vector<std::uint64_t> slots_;
  std::vector<std::uint64_t> loads_;
  /// Where the processes of each host that is being left have last gone.
  std::map<HostId, HostId> successors_;
};

/// Gives other hosts to the seats whose own can no longer be used. Some host must be usable.
JobPlan reseat(JobPlan plan);

/// Where to keep a further copy of a segment that these hosts hold. It is the next host that has processes,
/// so that the copies spread evenly, or else a spare one. The last resort is an emptied host that would
/// remain a spare, and that may be one of the holders: processes that are replaced there must find their
/// data.
std::optional<HostId> host_for_copy(const std::vector<HostId>& holders, const JobView& job);

/// The usable host that a program on the host `own` means by this name.
std::optional<HostId> find_host(std::string_view name, HostId own, const JobPlan& plan);

/// The groups that must move as one: the bundles that hold any of the processes, and each other process
/// alone. They are in the order of their present hosts.
std::vector<ProcessSet> group_for_move(const ProcessSet& processes, const std::vector<ProcessSet>& bundles,
                                       const Membership& members);

}  // namespace ductile::control
