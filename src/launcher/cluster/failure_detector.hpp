#pragma once

#include <fmt/core.h>

#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <utility>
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

  FailureDetector(EventLoop& loop, HostTimeouts timeouts, Handlers handlers)
      : timeouts_(timeouts),
        handlers_(std::move(handlers)),
        stall_timer_(loop, [this] { check_for_stall(); }),
        notifier_(loop, [this] { handle_changes(); }),
        heartbeats_(HeartbeatMonitor::Side::launcher, timeouts,
                    [this](std::uint64_t agent_id, HeartbeatMonitor::Liveness liveness) {
                      const std::lock_guard lock(mutex_);
                      changes_.emplace_back(agent_id, liveness);
                      notifier_.notify();
                    }) {}

  HeartbeatMonitor& heartbeats() { return heartbeats_; }

  /// Chooses between the two HostTimeouts.
  void use_short_timeout(bool is_short) {
    heartbeats_.set_timeout(is_short ? timeouts_.shortest : timeouts_.longest);
  }

  /// Tells the user that one host cannot reach another, unless a silent host explains it.
  void note_unreachable(const std::string& from, const std::string& to, const std::string& reason) {
    std::erase_if(silent_, [this](std::uint64_t agent_id) { return !handlers_.name_of(agent_id); });
    const bool is_explained =
        !silent_.empty() || (last_return_ && os::now() - *last_return_ < tcp_recovery_time);
    if (!is_explained && unreachable_.emplace(std::min(from, to), std::max(from, to)).second) {
      handlers_.tell_user(fmt::format("{} cannot reach {}: {}; waiting up to {} for it (--host-timeout)",
                                      from, to, reason, describe_timeout()));
    }
  }

  /// A rank reports a connection as severed if its peer's end is not confirmed within 2 s, but a stalled host
  /// may merely be delaying the confirmation. So `deliver` passes the report on only after all hosts have
  /// been heard for 2 s. Under a short time-out it is called at once.
  void defer_past_stall(Callback deliver) {
    if (heartbeats_.timeout() <= HostTimeouts::default_shortest) {
      return deliver();
    }
    deferred_.push_back(std::move(deliver));
    clean_checks_ = 0;
    stall_timer_.start(check_interval);
  }

  void drop_deferred() { deferred_.clear(); }

 private:
  static constexpr os::Nanoseconds check_interval = 500 * os::millisecond;
  static constexpr int clean_checks_needed = 4;
  /// TCP may take this long to resume after a network cut, and an agent's reports from that time arrive only
  /// then.
  static constexpr os::Nanoseconds tcp_recovery_time = 120 * os::second;

  std::string describe_timeout() const {
    const double seconds = static_cast<double>(heartbeats_.timeout()) / os::second;
    return seconds < 120 ? fmt::format("{:g} s", seconds) : fmt::format("{:g} min", seconds / 60);
  }

  void handle_changes() {
    std::unique_lock lock(mutex_);
    const auto changes = std::exchange(changes_, {});
    lock.unlock();
    const std::string timeout = describe_timeout();
    for (const auto& [agent_id, liveness] : changes) {
      const std::optional<std::string> name = handlers_.name_of(agent_id);
      silent_.erase(agent_id);
      if (liveness == HeartbeatMonitor::Liveness::timed_out) {
        handlers_.lose(agent_id, fmt::format("it has been silent for {} (--host-timeout)", timeout));
      } else if (name && liveness == HeartbeatMonitor::Liveness::silent) {
        silent_.insert(agent_id);
        handlers_.tell_user(
            fmt::format("the host {} is silent; waiting up to {} for it (--host-timeout)", *name, timeout));
      } else if (name) {
        last_return_ = os::now();
        handlers_.tell_user(fmt::format("the host {} is back", *name));
      }
    }
  }

  void check_for_stall() {
    clean_checks_ = heartbeats_.are_all_alive() ? clean_checks_ + 1 : 0;
    if (clean_checks_ < clean_checks_needed) {
      return stall_timer_.start(check_interval);
    }
    for (const Callback& deliver : std::exchange(deferred_, {})) {
      deliver();
    }
  }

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
