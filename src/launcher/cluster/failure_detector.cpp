#include "launcher/cluster/failure_detector.hpp"

#include <fmt/core.h>

#include <utility>

namespace ductile::launcher {
namespace {

constexpr os::Nanoseconds check_interval = 500 * os::millisecond;
constexpr int clean_checks_needed = 4;
/// TCP may take this long to resume after a network cut, and an agent's reports from that time arrive only
/// then.
constexpr os::Nanoseconds tcp_recovery_time = 120 * os::second;

std::string as_timeout(os::Nanoseconds timeout) {
  const double seconds = static_cast<double>(timeout) / os::second;
  return seconds < 120 ? fmt::format("{:g} s", seconds) : fmt::format("{:g} min", seconds / 60);
}

}  // namespace

FailureDetector::FailureDetector(EventLoop& loop, HostTimeouts timeouts, Handlers handlers)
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

void FailureDetector::use_short_timeout(bool is_short) {
  heartbeats_.set_timeout(is_short ? timeouts_.shortest : timeouts_.longest);
}

void FailureDetector::handle_changes() {
  std::unique_lock lock(mutex_);
  const auto changes = std::exchange(changes_, {});
  lock.unlock();
  const std::string timeout = as_timeout(heartbeats_.timeout());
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

void FailureDetector::note_unreachable(const std::string& from, const std::string& to,
                                       const std::string& reason) {
  std::erase_if(silent_, [this](std::uint64_t agent_id) { return !handlers_.name_of(agent_id); });
  const bool is_explained =
      !silent_.empty() || (last_return_ && os::now() - *last_return_ < tcp_recovery_time);
  if (!is_explained && unreachable_.emplace(std::min(from, to), std::max(from, to)).second) {
    handlers_.tell_user(fmt::format("{} cannot reach {}: {}; waiting up to {} for it (--host-timeout)", from,
                                    to, reason, as_timeout(heartbeats_.timeout())));
  }
}

void FailureDetector::defer_past_stall(Callback deliver) {
  if (heartbeats_.timeout() <= HostTimeouts::default_shortest) {
    return deliver();
  }
  deferred_.push_back(std::move(deliver));
  clean_checks_ = 0;
  stall_timer_.start(check_interval);
}

void FailureDetector::check_for_stall() {
  clean_checks_ = heartbeats_.are_all_alive() ? clean_checks_ + 1 : 0;
  if (clean_checks_ < clean_checks_needed) {
    return stall_timer_.start(check_interval);
  }
  for (const Callback& deliver : std::exchange(deferred_, {})) {
    deliver();
  }
}

}  // namespace ductile::launcher
