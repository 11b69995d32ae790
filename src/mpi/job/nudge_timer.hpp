#pragma once

#include <algorithm>

#include "messaging/endpoint.hpp"
#include "os/clock.hpp"

namespace ductile::mpi {

/// Nudges a process that owes this one something, so that its service thread makes progress while its program
/// computes. The delay between nudges grows, so a process that is slow for other reasons is seldom disturbed.
///
/// Callers have access to the endpoint. The timer is stopped before it is destroyed, unless the endpoint has
/// failed.
class NudgeTimer : messaging::ProgressTimer {
 public:
  struct Backoff {
    /// The first delay is also never shorter than a prompt answer takes.
    os::Nanoseconds shortest = 0;
    os::Nanoseconds longest = 0;
    double growth = 1;
  };

  NudgeTimer(messaging::Endpoint& endpoint, ProcessId process, const Backoff& backoff)
      : endpoint_(endpoint), process_(process), backoff_(backoff) {}

  bool is_running() const { return is_linked(); }
  /// Each of these three sets the time at which the timer next runs.
  // On one host a nudge itself takes about 50 µs, and costs the other's program some 15 µs. Between hosts a
  // prompt answer may take longer, and a nudge also occupies two agents.
  void restart() {
    const os::Nanoseconds prompt_answer =
        (endpoint_.shares_memory_with(process_) ? 50 : 500) * os::microsecond;
    set_delay(std::max(backoff_.shortest, prompt_answer));
  }

  void restart_slowly() { set_delay(backoff_.longest); }
  void back_off() { set_delay(static_cast<os::Nanoseconds>(static_cast<double>(delay_) * backoff_.growth)); }

  void stop() { unlink_if_linked(); }

 protected:
  /// An override that knows more of the process's progress may leave out either step.
  void on_timer() override {
    nudge();
    back_off();
  }
  void nudge() { endpoint_.nudge(process_); }

 private:
  void set_delay(os::Nanoseconds delay) {
    delay_ = std::min(delay, backoff_.longest);
    endpoint_.set_timer(*this, os::now() + delay_);
  }

  messaging::Endpoint& endpoint_;
  const ProcessId process_;
  const Backoff backoff_;
  os::Nanoseconds delay_ = 0;
};

}  // namespace ductile::mpi
