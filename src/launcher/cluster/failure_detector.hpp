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

/// mpiexec's judgement of the other hosts: which have stalled and are waited for, and which are lost. It
/// knows an agent by its ticket.
class FailureDetector : Pinned {
 public:
  struct Handlers {
    /// Nothing if the job has no more use for that agent.
    std::function<std::optional<std::string>(std::uint64_t ticket)> name_of;
    std::function<void(std::uint64_t ticket, const std::string& reason)> lose;
    std::function<void(const std::string&)> tell_user;
  };

  FailureDetector(EventLoop& loop, HostTimeouts timeouts, Handlers handlers);

  HeartbeatMonitor& heartbeats() { return heartbeats_; }
  /// Chooses between the two time-outs.
  void use_short_timeout(bool is_short);

  /// Tells the user, unless a silent host explains it.
  void note_unreachable(const std::string& from, const std::string& to, const std::string& reason);

  /// A rank reports a connection as severed if the peer's end is not confirmed within 2 s, and a stall may
  /// be all that holds the confirmation up. So unless the time-out is short, `deliver` is called only when
  /// all hosts have been heard for that long.
  void defer_past_stall(Callback deliver);
  void drop_deferred() { deferred_.clear(); }

 private:
  void take_news();
  void look_for_calm();

  HostTimeouts timeouts_;
  Handlers handlers_;
  std::set<std::uint64_t> silent_;
  std::set<std::pair<std::string, std::string>> unreachable_;
  std::optional<os::Nanoseconds> last_return_;
  std::vector<Callback> deferred_;
  int calm_looks_ = 0;
  Timer look_timer_;
  /// The heartbeats's thread adds to the news.
  std::mutex mutex_;
  std::vector<std::pair<std::uint64_t, HeartbeatMonitor::News>> news_;
  LoopNotifier notifier_;
  HeartbeatMonitor heartbeats_;
};

}  // namespace ductile::launcher
