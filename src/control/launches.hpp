#pragma once

#include <map>
#include <string>

#include "control/job_state.hpp"
#include "control/protocol/asker.hpp"

namespace ductile::control {

/// Why the job cannot have so many more processes on that host, or nothing. An empty name is any host.
std::string obstacle_to_growth(std::uint64_t added, std::uint32_t removed, const std::string& host,
                               const JobState& job);

/// What some new processes have of their own.
struct Wish {
  std::uint32_t count = 0;
  std::optional<Command> command;
  /// Where they may go. With none they go near their requester.
  std::vector<HostId> hosts;
};

/// Where a program means by this name of a host, which may be empty.
std::vector<HostId> hosts_named(const std::string& name, const Member& requester, const JobState& job);

/// Makes members of new processes, which are their own world, and starts them. They are like the requester,
/// except for their wishes.
void launch(SetId world, Arrival arrival, const Member& requester, const std::vector<Wish>& wishes,
            JobState& job);

/// The calls of MPI_Comm_spawn that wait for their children to start MPI.
class Spawns {
 public:
  /// It fails if the job cannot grow.
  void begin(const Asker& asker, const Spawn& request, JobState& job);
  std::optional<Greeting> parents_of(SetId world) const;

  void note_ready(ProcessId process, JobState& job);
  /// The child has come to grief, so the whole call fails. It returns false if it is not such a child.
  bool abandon(const Member& child, const std::string& reason, JobState& job);
  /// The process is gone, and its children or its parent would wait for it in vain.
  void abandon_all_of(ProcessId process, JobState& job);

  void fields(auto& visit) { visit(open_); }

 private:
  struct Open {
    Asker asker;
    Greeting parents;
    std::set<ProcessId> unready;

    void fields(auto& visit) { visit(asker, parents, unready); }
  };

  void abandon(SetId world, const std::string& reason, JobState& job);

  /// By the children's world.
  std::map<SetId, Open> open_;
};

}  // namespace ductile::control
