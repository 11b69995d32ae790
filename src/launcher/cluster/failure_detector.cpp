#include "launcher/cluster/failure_detector.hpp"

#include <fmt/core.h>

#include <utility>

namespace ductile::launcher {
namespace {

constexpr os::Nanoseconds look_interval = 500 * os::millisecond;
constexpr int looks_for_calm = 4;
/// TCP may take this long to resume after a cut, and what an agent said meanwhile comes only then.
constexpr os::Nanoseconds aftermath_of_stall = 120 * os::second;

std::string as_timeout(os::Nanoseconds timeout) {
  const double seconds = static_cast<double>(timeout) / os::second;
  return seconds < 120 ? fmt::format("{:g} s", seconds) : fmt::format("{:g} min", seconds / 60);
}

}  // namespace

FailureDetector::FailureDetector(EventLoop& loop, HostTimeouts timeouts, Handlers handlers)
    : timeouts_(timeouts),
      handlers_(std::move(handlers)),
      look_timer_(loop, [this] { look_for_calm(); }),
      notifier_(loop, [this] { take_news(); }),
      heartbeats_(HeartbeatMonitor::Side::launcher, timeouts,
                  [this](std::uint64_t ticket, HeartbeatMonitor::News news) {
                    const std::lock_guard lock(mutex_);
                    news_.emplace_back(ticket, news);
                    notifier_.notify();
                  }) {}

void FailureDetector::use_short_timeout(bool is_short) {
  heartbeats_.set_timeout(is_short ? timeouts_.shortest : timeouts_.longest);
}

void FailureDetector::take_news() {
  std::unique_lock lock(mutex_);
  const auto all_news = std::exchange(news_, {});
  lock.unlock();
  const std::string timeout = as_timeout(heartbeats_.timeout());
  for (const auto& [ticket, news] : all_news) {
    const std::optional<std::string> name = handlers_.name_of(ticket);
    silent_.erase(ticket);
    if (news == HeartbeatMonitor::News::given_up) {
      handlers_.lose(ticket, fmt::format("it has been silent for {} (--host-timeout)", timeout));
    } else if (name && news == HeartbeatMonitor::News::silent) {
      silent_.insert(ticket);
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
  std::erase_if(silent_, [this](std::uint64_t ticket) { return !handlers_.name_of(ticket); });
  const bool is_explained =
      !silent_.empty() || (last_return_ && os::now() - *last_return_ < aftermath_of_stall);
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
  calm_looks_ = 0;
  look_timer_.start(look_interval);
}

void FailureDetector::look_for_calm() {
  calm_looks_ = heartbeats_.hears_all() ? calm_looks_ + 1 : 0;
  if (calm_looks_ < looks_for_calm) {
    return look_timer_.start(look_interval);
  }
  for (const Callback& deliver : std::exchange(deferred_, {})) {
    deliver();
  }
}

}  // namespace ductile::launcher
