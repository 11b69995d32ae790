#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "launcher/loop/event_loop.hpp"
#include "launcher/network/heartbeat_monitor.hpp"

namespace ductile::launcher {

/// Decides from heartbeats which hosts have stalled and are waited for, and which are lost. It runs in
/// mpiexec, and knows each agent by the id that it was started with.
class FailureDetector : Pinned {
 public:
  struct Handlers {
    /// The name of the agent's host, or nothing if the job no longer uses that agent.
    std::function<std::optional<std::string>(std::uint64_t agent_id)> name_of;
    std::function<void(std::uint64_t agent_id, const std::string& reason)> lose;
    std::function<void(const std::string&)> tell_user;
  };

  FailureDetector(EventLoop& loop, HostTimeouts timeouts, Handlers handlers);

  HeartbeatMonitor& heartbeats() { return heartbeats_; }
  /// Chooses between the two HostTimeouts.
  void use_short_timeout(bool is_short);

  /// Tells the user that one host cannot reach another, unless a silent host explains it.
  void note_unreachable(const std::string& from, const std::string& to, const std::string& reason);

  /// A rank reports a connection as severed if its peer's end is not confirmed within 2 s, but a stalled host
  /// may merely be delaying the confirmation. So `deliver` passes the report on only after all hosts have
  /// been heard for 2 s. Under a short time-out it is called at once.
  void defer_past_stall(Callback deliver);
  void drop_deferred() { deferred_.clear(); }

 private:
  void handle_changes();
  void check_for_stall();

  HostTimeouts timeouts_;
  Handlers handlers_;
  std::set<std::uint64_t> silent_;
  std::set<std::pair<std::string, std::string>> unreachable_;
  std::optional<os::Nanoseconds> last_return_;
  std::vector<Callback> deferred_;
  int clean_checks_ = 0;
  Timer stall_timer_;
  /// Guards `changes_`, to which the heartbeat thread adds.
  std::mutex mutex_;
  std::vector<std::pair<std::uint64_t, HeartbeatMonitor::Liveness>> changes_;
  LoopNotifier notifier_;
  HeartbeatMonitor heartbeats_;
};

}  // namespace ductile::launcher
