#pragma once

#include <functional>
#include <list>
#include <map>
#include <set>

#include "control/protocol/host_messages.hpp"
#include "launcher/process/helper_process.hpp"

namespace ductile::launcher {

/// Asks Slurm for more nodes while the job runs, and gives nodes back.
///
/// Growing an allocation in place needs an administrator's setting, so new nodes are a second job. Its salloc
/// runs a command that reads a pipe from the launcher, and so the allocation ends when the launcher does.
class NodeAllocator : Pinned {
 public:
  /// It gets the nodes, or none and the reason.
  using Outcome = std::function<void(const std::vector<HostEntry>&, const std::string&)>;

  /// `warn` gets a line for the user.
  NodeAllocator(const SpawnContext& spawn_context, std::function<void(const std::string&)> warn);
  /// Makes a host that the user has named a node of its allocation, if the job holds one of that name. It is
  /// then no longer to be given back.
  HostEntry claim(HostEntry host);

  /// It fails outside an allocation. The wait has no bound.
  void request(control::ClientId client, std::uint32_t nodes, Outcome outcome);
  /// It returns false if the request is no longer waiting. Else its outcome is never called.
  bool cancel(control::ClientId client) { return requests_.erase(client) > 0; }

  /// Nothing of the job may be running there. The node stays if the allocation runs another step on it, which
  /// Slurm would kill.
  void give_back(const HostEntry& node);
  /// It stays in the launcher's own allocation, where the batch script may still count on it.
  void write_off(const HostEntry& node);

 private:
  struct Request {
    std::unique_ptr<HelperProcess> salloc;
    Outcome outcome;
  };

  struct Allocation {
    /// Null for the one in which the launcher was started.
    std::unique_ptr<HelperProcess> salloc;
    /// A node stays here until Slurm has taken it.
    std::map<std::string, HostEntry> nodes;
    /// Those that have been given back, and of them those of which Slurm has yet to be told.
    std::set<std::string> unwanted;
    std::set<std::string> surplus;
  };

  struct Reply {
    std::string output;
    std::string complaint;
  };

  void look_at(control::ClientId client);
  void run_next_update();
  /// Those of the nodes that are still unwanted and run no other step. The user hears of the ones that do.
  std::set<std::string> idle_among(const std::string& job, const std::set<std::string>& nodes,
                                   const Reply& steps);
  void release(const std::string& job, const std::set<std::string>& nodes);
  /// Runs a shell script. The next update waits for its end.
  void run_script(const char* script, const Words& arguments, const std::function<void(const Reply&)>& then);

  SpawnContext spawn_context_;
  std::function<void(const std::string&)> warn_;
  std::map<control::ClientId, Request> requests_;
  /// By their job ids.
  std::map<std::string, Allocation> allocations_;
  Timer update_timer_;
  std::unique_ptr<HelperProcess> script_;
};

}  // namespace ductile::launcher
