#pragma once

#include <functional>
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
  /// Gets the new nodes, or else no nodes and the reason.
  using Outcome = std::function<void(const std::vector<HostEntry>&, const std::string&)>;

  /// `warn` gets a line for the user.
  NodeAllocator(const SpawnContext& spawn_context, std::function<void(const std::string&)> warn);
  /// If the job holds a node of this host's name, returns that node's entry and stops giving it back. Else
  /// returns the host as it is.
  HostEntry claim(HostEntry host);

  /// Asks Slurm for more nodes, and waits without a time limit. Fails outside an allocation.
  void request(control::ClientId client, std::uint32_t nodes, Outcome outcome);
  /// Withdraws a request, whose outcome is then never called. Returns false if it is no longer waiting.
  bool cancel(control::ClientId client) { return requests_.erase(client) > 0; }

  /// Returns a node to Slurm. Nothing of the job may be running there. The node is kept if another step of
  /// the allocation runs on it, since Slurm would kill that.
  void give_back(const HostEntry& node);
  /// Gives back a lost node only if it came from `request`. The batch script may still count on the nodes of
  /// its own allocation.
  void give_back_lost(const HostEntry& node);

 private:
  struct PendingAllocation {
    std::unique_ptr<HelperProcess> salloc;
    Outcome outcome;
  };

  struct Allocation {
    /// Null for the allocation in which the launcher was started.
    std::unique_ptr<HelperProcess> salloc;
    /// A node stays here until Slurm has taken it.
    std::map<std::string, HostEntry> nodes;
    /// The nodes that have been given back, and those among them of which Slurm has yet to be told.
    std::set<std::string> unwanted;
    std::set<std::string> unreported;
  };

  struct ScriptResult {
    std::string output;
    std::string last_errors;
  };

  void check_request(control::ClientId client);
  void run_next_update();
  /// The nodes that are still unwanted and run no other step. The user gets a warning for each node that runs
  /// one.
  std::set<std::string> idle_among(const std::string& job, const std::set<std::string>& nodes,
                                   const ScriptResult& steps);
  void release(const std::string& job, const std::set<std::string>& nodes);
  /// Runs a shell script. The next update waits for its end.
  void run_script(const char* script, const Words& arguments,
                  const std::function<void(const ScriptResult&)>& then);

  SpawnContext spawn_context_;
  std::function<void(const std::string&)> warn_;
  std::map<control::ClientId, PendingAllocation> requests_;
  /// By their job ids.
  std::map<std::string, Allocation> allocations_;
  Timer update_timer_{spawn_context_.loop, [this] { run_next_update(); }};
  std::unique_ptr<HelperProcess> script_;
};

}  // namespace ductile::launcher
