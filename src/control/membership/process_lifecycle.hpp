#pragma once

#include <optional>
#include <string>
#include <vector>

#include "control/membership/job_view.hpp"
#include "control/membership/sets.hpp"

namespace ductile::control {

/// Some of the processes of a launch.
struct LaunchPart {
  std::uint32_t count = 0;
  /// Absent if they run the same as the process that asked for them.
  std::optional<Command> command;
  /// Where they may go. With no hosts they go near that process.
  std::vector<HostId> hosts;
};

/// Brings processes into the job and takes them out. It keeps the table of members, the set ductile://job and
/// the hosts in step, and gives notice of each process that goes.
class ProcessLifecycle {
 public:
  ProcessLifecycle(const JobView& job, Outbox& out, Membership& members, Sets& sets, Resources& resources)
      : job_(job), out_(out), members_(members), sets_(sets), resources_(resources) {}

  /// Why the job cannot have so many more processes on that host, or an empty string. No name means any host.
  std::string obstacle_to_growth(std::uint64_t added, std::uint32_t removed, const std::string& host) const;
  /// The host that the requester means by this name, if any, for a LaunchPart.
  std::vector<HostId> hosts_named(const std::string& name, const Member& requester) const;

  /// Makes members of the processes in the set `world`, and starts them.
  void launch(SetId world, Arrival arrival, const Member& requester, const std::vector<LaunchPart>& parts);
  /// Has the member's agent start it.
  void start(ProcessId process);
  /// Takes a process out of the job for good, and kills it if it lives.
  void expel(ProcessId process);
  /// The same for a process that a forced resize removes, so that its host may be given back.
  void expel_for_resize(ProcessId process);
  /// The process has ended, and the job does not mind.
  void retire(ProcessId process);

  /// Tells the events file and the ranks' tools of a resize.
  void announce_resize(const ProcessSet& before, const ProcessSet& after, const char* cause);

 private:
  const JobView& job_;
  Outbox& out_;
  Membership& members_;
  Sets& sets_;
  Resources& resources_;
};

}  // namespace ductile::control
